package readers_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/messages"
)

// The hand-written reader of the wire format must find as many records as the library does.
func FuzzProtobuf(f *testing.F) {
	f.Add([]byte(batch(f, usualFlow(), &messages.Flow{Time: 1, Lost: 2}, &messages.Flow{Src: []byte{1}})))
	f.Fuzz(func(t *testing.T, input []byte) {
		var want messages.FlowBatch
		got, err := split(bytes.NewReader(input), readers.Options{Format: "native-protobuf", MaxBytes: 1 << 20})
		if err == nil && len(got.Records) > 0 && proto.Unmarshal(input, &want) == nil {
			require.Equal(t, len(want.Flows), len(got.Records)+len(got.Skips))
		}
	})
}

func FuzzParquet(f *testing.F) {
	f.Add(parquetOf(f, usualRow(), usualRow(), parquetRow{}))
	f.Fuzz(func(t *testing.T, input string) {
		opts := readers.Options{Format: "aws-parquet", MaxBytes: 1 << 20}
		file, errFile := split(strings.NewReader(input), opts)
		piped, errPiped := split(io.MultiReader(strings.NewReader(input)), opts)
		require.Equal(t, errFile == nil, errPiped == nil)
		require.Equal(t, file.Records, piped.Records)
	})
}

// Whatever stands between two good lines, they count, and it is accounted for.
func FuzzBadLineLosesNoOther(f *testing.F) {
	kinds := []struct{ head, good string }{
		{header, line},
		{zeekHeader, zeekLine},
		{"", vnetTuple + "\n"},
		{"", object + "\n"},
		{"", hubbleFlow + "\n"},
		{"", gcpEntry + "\n"},
		{"", netObservFlow + "\n"},
		{"", goflow2Flow + "\n"},
		{"", zeekObject + "\n"},
		{"src,dst,bytes\n", "10.0.0.1,10.0.0.2,7\n"},
	}
	for i, kind := range kinds {
		f.Add(uint8(i), kind.good[:len(kind.good)/2])
	}
	f.Fuzz(func(t *testing.T, choice uint8, bad string) {
		kind := kinds[int(choice)%len(kinds)]
		// A header may change what the lines after it mean.
		if lower := strings.ToLower(bad); strings.Contains(bad, "\n") || strings.HasPrefix(bad, "#") || strings.Contains(lower, "src") && kind.head != "" {
			t.Skip()
		}
		around := strings.Repeat(kind.good, 3)
		got, err := split(iotest.HalfReader(strings.NewReader(kind.head+around+bad+"\n"+around)), readers.Options{})
		require.NoError(t, err)
		require.GreaterOrEqual(t, len(got.Records), 6, got.Skips)
	})
}

func FuzzFields(f *testing.F) {
	f.Add("${version} ${account-id}, interface_id srcAddr dstaddr srcport dstport protocol packets bytes start end action log-status")
	f.Fuzz(func(t *testing.T, list string) {
		if got, err := split(strings.NewReader(line+line), readers.Options{Fields: readers.ParseFields(list)}); err == nil {
			require.Equal(t, 2, len(got.Records)+len(got.Skips))
		}
	})
}
