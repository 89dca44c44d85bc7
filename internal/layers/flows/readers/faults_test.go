package readers_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/messages"
)

func TestABadRecordLosesNothingElse(t *testing.T) {
	change := func(from, to string) string { return strings.Replace(line, from, to, 1) }
	badRow := usualRow()
	badRow.Bytes = -1
	for _, test := range []struct{ input, detail string }{
		{change("10.0.0.2", "10.0.0.256") + line, `dstaddr is "10.0.0.256": want an IP address`},
		{change("10.0.0.1", "-") + line, `srcaddr is "-"`},
		{change("443", "65536") + line, `dstport is "65536"`},
		{change("1200", "9223372036854775807") + line, "bytes is"},
		{change("1200", "1.2E+03") + line, "bytes is"},
		{change("1200", "1.000") + line, "bytes is"},
		{change("1767261600", "01/02/2026") + line, "year first"},
		{change("ACCEPT", "\x7f"+strings.Repeat("x", 999)) + line, `action is "\x7fxxx`},
		{change(" OK", "") + line, "13 fields"},
		{record + header + line, "27 fields"},
		{strings.Repeat("x", 40_000) + "\n" + line, "longer than"},
		{object[:50] + "\n" + object, "not one JSON object"},
		{object + object + "\n" + object, "not one JSON object"},
		{`{"src":"10.0.0.1"}` + "\n" + object, `dst is ""`},
		{"[" + `{"src" 7},` + "\n" + object + "]", "not one JSON object"},
		{envelope("DATA_MESSAGE", change("443", "x"), record), `dstport is "x"`},
		{`{"message":"2 1` + "\n" + envelope("DATA_MESSAGE", record), "not one JSON object"},
		{batch(t, &messages.Flow{Src: []byte("10.0.0.1")}, usualFlow()), "4 or 16 bytes"},
		{parquetOf(t, badRow, usualRow()), `bytes is "-1"`},
	} {
		t.Run(test.detail, func(t *testing.T) {
			got := read(t, test.input)
			require.Equal(t, []flow.Record{usual()}, got.Records)
			require.Len(t, got.Skips, 1)
			require.Contains(t, got.Skips[0].Detail, test.detail)
			require.Less(t, len(got.Skips[0].Detail), 200)
			require.Equal(t, flow.Skip{Reason: flow.Malformed, Input: "in", Line: 1, Detail: got.Skips[0].Detail}, got.Skips[0])
		})
	}
}

func TestHugeLinesAreSkipped(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	got, err := split(strings.NewReader(huge+"\n"+header+line+huge+"\n"+line+huge), readers.Options{})
	require.NoError(t, err)
	require.Len(t, got.Records, 2)
	require.Len(t, got.Skips, 3)
	require.Equal(t, []int64{1, 4, 6}, []int64{got.Skips[0].Line, got.Skips[1].Line, got.Skips[2].Line})
}

func TestACutInputNeverGivesAWrongRecord(t *testing.T) {
	inputs := spellings(t)
	inputs["ends in a number"] = "interface-id srcaddr dstaddr srcport dstport protocol packets start bytes\n" +
		eni + " 10.0.0.1 10.0.0.2 40000 443 6 3 1767261600 1200\n"
	inputs["ends in a number, with spaces"] = strings.ReplaceAll(inputs["ends in a number"], " ", ", ")
	for name, input := range inputs {
		for size := range len(input) {
			got, _ := split(strings.NewReader(input[:size]), readers.Options{Growing: true})
			for _, record := range got.Records {
				require.Equal(t, usual(), record, "%s cut at %d", name, size)
			}
		}
	}
}

func TestErrorsNameTheInputAndTheCause(t *testing.T) {
	cut := func(text string) string { return text[:len(text)-3] }
	many := strings.Repeat(line, 100)
	for name, test := range map[string]struct {
		input, says string
		want        error
	}{
		"prose":           {"Dear all,\n", "Dear all", readers.ErrUnknownFormat},
		"CR at first":     {strings.ReplaceAll("\n"+header+line, "\n", "\r"), "CR alone", readers.ErrUnknownFormat},
		"other JSON":      {`{"a": "10.0.0.1", "b": "10.0.0.2"}`, "none of", readers.ErrUnknownFormat},
		"custom fields":   {"2 eni-1 10.0.0.1 10.0.0.2\n", "--fields", readers.ErrUnknownFormat},
		"custom events":   {envelope("DATA_MESSAGE", "2 eni-1 10.0.0.1 10.0.0.2"), "--fields", readers.ErrUnknownFormat},
		"other Parquet":   {parquetOf(t, struct{ A int }{1}), "srcaddr", readers.ErrUnknownFormat},
		"cut gzip":        {cut(string(gzipped(t, []byte(line)))), "gzip", readers.ErrTruncated},
		"cut gzip header": {"\x1f\x8b\x08", "gzip", readers.ErrTruncated},
		"cut Parquet":     {cut(parquetOf(t, usualRow())), "Parquet", readers.ErrTruncated},
		"cut envelope":    {cut(envelope("DATA_MESSAGE", record)), "JSON", readers.ErrTruncated},
		"cut protobuf":    {cut(batch(t, usualFlow())), "protobuf", readers.ErrTruncated},
		"large":           {many, "5000", readers.ErrTooLarge},
		"large gzip":      {string(gzipped(t, []byte(many))), "5000", readers.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			opts := readers.Options{MaxBytes: 5000}
			_, fromFile := split(strings.NewReader(test.input), opts)
			for _, err := range []error{fromFile, readers.NewDecoder(opts).Decode("in", []byte(test.input), &result{})} {
				require.ErrorIs(t, err, test.want)
				require.ErrorContains(t, err, test.says)
				require.ErrorContains(t, err, "in: ")
			}
		})
	}
}

func TestEmptyInputGivesNothing(t *testing.T) {
	for _, input := range []string{"", "\n \r\n", "\uFEFF", header, string(gzipped(t, nil)), envelope("CONTROL_MESSAGE", "hello")} {
		require.Zero(t, read(t, input))
	}
}

func TestSplitStopsAtTheErrorOfYield(t *testing.T) {
	stop := errors.New("stop")
	calls := 0
	err := readers.Split("in", strings.NewReader(strings.Repeat(line, 10_000)), readers.Options{}, func(flow.Chunk) error {
		calls++
		return stop
	})
	require.Equal(t, stop, err)
	require.Equal(t, 1, calls)
}

func FuzzSplit(f *testing.F) {
	for _, input := range spellings(f) {
		f.Add(input)
	}
	f.Fuzz(checkAnyInput)
}

// checkAnyInput requires sound records, and the same from a file as from a message.
func checkAnyInput(t *testing.T, input string) {
	opts := readers.Options{MaxBytes: 1 << 20}
	got, err := split(strings.NewReader(input), opts)
	for _, record := range got.Records {
		require.True(t, record.Src.IsValid() && record.Dst.IsValid() && !record.Src.Is4In6() && record.Start >= 0)
	}
	if err == nil && strings.HasSuffix(input, "\n") && !strings.HasPrefix(input, "\x1f\x8b") && input[0] < 0xfe {
		var message result
		require.NoError(t, readers.NewDecoder(opts).Decode("in", []byte(input), &message))
		require.Equal(t, got, message)
	}
}

// FuzzUsualLine compares the shortcut for the default layout with the general path, which a leading space forces.
func FuzzUsualLine(f *testing.F) {
	for text := range strings.Lines(string(randomLines(awsLine, 20))) {
		f.Add(strings.TrimSpace(text))
		f.Add(strings.Replace(strings.TrimSpace(text), "ACCEPT", "REJECT", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "\n") || strings.HasPrefix(text, "\uFEFF") {
			t.Skip()
		}
		require.Equal(t, read(t, line+" "+text+"\n").Records, read(t, line+text+"\n").Records)
	})
}

func TestDamagedParquetTakesLittleMemory(t *testing.T) {
	const hugeNumber, hugeList = "\xfe\xff\xff\xff\x07", "\xfc\xff\xff\xff\x07"
	file := parquetOf(t, usualRow())
	for _, damage := range []string{hugeNumber, hugeList} {
		for at := range len(file) - len(damage) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := split(strings.NewReader(file[:at]+damage+file[at+len(damage):]), readers.Options{MaxBytes: 1 << 20})
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20), "damage at %d gave %v", at, err)
		}
	}
}
