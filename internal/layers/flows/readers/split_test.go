package readers_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// joinedLogs is many chunks of files with differing headers, and what they hold.
func joinedLogs() (string, result) {
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	var want result
	names := strings.Fields(header)
	values := strings.Fields(line)
	for number := int64(1); number < 30_000; number++ {
		switch {
		case number == 1 || random.IntN(3000) == 0:
			random.Shuffle(len(names), func(i, j int) {
				names[i], names[j], values[i], values[j] = names[j], names[i], values[j], values[i]
			})
			fmt.Fprintln(&text, []func(string) string{strings.ToLower, strings.ToUpper}[random.IntN(2)](strings.Join(names, " ")))
		case random.IntN(1000) == 0:
			fmt.Fprintln(&text, "oops")
			want.Skips = append(want.Skips, flow.Skip{Reason: flow.Malformed, Input: "in", Line: number, Detail: `1 fields in "oops": want 14`})
		default:
			fmt.Fprintln(&text, strings.Join(values, " "))
			want.Records = append(want.Records, usual())
		}
	}
	return text.String(), want
}

func TestHeadersAndLineNumbersCarryAcrossChunks(t *testing.T) {
	text, want := joinedLogs()
	require.Equal(t, want, read(t, text))
}

func TestLargeInputsAreCutBetweenRecords(t *testing.T) {
	const count = 12_000
	want := result{Records: slices.Repeat([]flow.Record{usual()}, count)}
	for name, input := range map[string]string{
		"JSON lines":     strings.Repeat(object+"\n", count),
		"one envelope":   envelope("DATA_MESSAGE", slices.Repeat([]string{record}, count)...),
		"many envelopes": strings.Repeat(envelope("DATA_MESSAGE", record)+envelope("CONTROL_MESSAGE", "hello"), count),
		"protobuf":       strings.Repeat(batch(t, usualFlow(), usualFlow()), count/2),
		"Parquet":        parquetOf(t, slices.Repeat([]parquetRow{usualRow()}, count)...),
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, want, read(t, input))
			chunks := 0
			require.NoError(t, readers.Split("in", strings.NewReader(input), readers.Options{}, func(flow.Chunk) error {
				chunks++
				return nil
			}))
			require.Greater(t, chunks, 1)
		})
	}
}

func TestTextAndJSONAgreeOnRandomRecords(t *testing.T) {
	text := string(randomLines(awsLine, 5000))
	want := read(t, string(randomLines(jsonLine, 5000)))
	require.Len(t, want.Records, 5000)
	require.Equal(t, want, read(t, text))
	require.Equal(t, want, read(t, strings.ReplaceAll(text, " ", "  ")))
}

func TestPiecesWithTheirPreamblesEqualTheWhole(t *testing.T) {
	text, want := joinedLogs()
	content, err := readers.Content(bytes.NewReader(gzipped(t, []byte("\uFEFFA title\n"+text))), 0)
	require.NoError(t, err)
	whole, err := io.ReadAll(content)
	require.NoError(t, err)
	preamble, lineBased := readers.Preamble(whole[:64<<10], readers.Options{})
	require.True(t, lineBased)
	var got []flow.Record
	for lines := range slices.Chunk(bytes.SplitAfter(whole[len(preamble):], []byte("\n")), 2000) {
		piece := slices.Concat(lines...)
		got = append(got, read(t, string(preamble)+string(piece)).Records...)
		preamble = readers.NextPreamble(preamble, piece, readers.Options{})
	}
	require.Equal(t, want.Records, got)
}

func TestOnlyLinesCanBeCutAtNewlines(t *testing.T) {
	inputs := spellings(t)
	for name, want := range map[string]bool{
		"no header": true, "JSON line": true, "native CSV": true,
		"UTF-16": false, "JSON array": false, "filter-log-events": false, "Parquet": false, "protobuf": false,
	} {
		_, lineBased := readers.Preamble([]byte(inputs[name]), readers.Options{})
		require.Equal(t, want, lineBased, name)
	}
}

func TestOneLineMessagesAllocateNothing(t *testing.T) {
	for _, text := range []string{line, object, strings.Replace(record, "10.0.0.1", "2001:db8::1", 1)} {
		decoder := readers.NewDecoder(readers.Options{})
		message := []byte(text)
		sink := &counter{}
		require.Zero(t, testing.AllocsPerRun(100, func() { _ = decoder.Decode("in", message, sink) }))
		require.Equal(t, 101, sink.accepted)
	}
}
