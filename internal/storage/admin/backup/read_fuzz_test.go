package backup

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks/engines"
)

// The checksums are made right, so that the input reaches what lies behind them.
func FuzzRecords(f *testing.F) {
	for _, seed := range []*messages.BackupRecord{
		{Content: &messages.BackupRecord_Blob{Blob: &messages.BackupBlob{Name: "a/b", Content: []byte("c")}}},
		{Content: &messages.BackupRecord_Entries{Entries: &messages.BackupEntries{Namespace: []byte("n"), Keys: [][]byte{{1}}, Values: [][]byte{{2}}}}},
	} {
		encoded, err := proto.Marshal(seed)
		require.NoError(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		record := &messages.BackupRecord{}
		if proto.Unmarshal(encoded, record) != nil {
			return
		}
		from, err := Open(bytes.NewReader(forge(t, engines.FormatVersion, record)))
		require.NoError(t, err)
		if from.Verify() != nil {
			return
		}
		require.EqualValues(t, len(record.GetEntries().GetValues()), from.Entries)
		if blob := record.GetBlob(); blob != nil {
			require.NotRegexp(t, `^/|(^|/)\.\.(/|$)`, blob.Name, "it would be restored outside the folder")
		}
	})
}
