package readers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

type primaries struct {
	result
	primary []bool
}

func (p *primaries) Accept(records []flow.Record) {
	for _, record := range records {
		p.primary = append(p.primary, record.Primary)
	}
}

func TestOnlyAWSLogsOfIPv4ShowAnInterfaceUnderOneAddress(t *testing.T) {
	for input, want := range map[string]bool{
		header + line: true,
		strings.ReplaceAll(header+line, " ", ","):              true,
		parquetOf(t, usualRow()):                               true,
		header + strings.ReplaceAll(line, "10.0.0.", "fd00::"): false,
		strings.Replace(header, "src", "pkt-src", 1) + line:    false,
		object:                false,
		batch(t, usualFlow()): false,
	} {
		var got primaries
		require.NoError(t, readers.NewDecoder(readers.Options{}).Decode("in", []byte(input), &got))
		require.Equal(t, []bool{want}, got.primary, input)
	}
}
