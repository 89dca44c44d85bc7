package readers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

func TestARefusalSaysWhatAnInputResemblesAndOnlyWhatIsNoDataIsStray(t *testing.T) {
	for input, want := range map[string]struct {
		words string
		stray bool
	}{
		"\xd4\xc3\xb2\xa1\x02\x00":                  {"zeek -r", false},
		"\x28\xb5\x2f\xfd\x04":                      {"decompress", false},
		"PK\x03\x04\x14":                            {"CSV", false},
		strings.Repeat("\x00", 257) + "ustar":       {"tar", false},
		`{"hits":{"hits":[{"_source":{"a":1}}]}}`:   {"native format", false},
		`{"traceId":"1","spanId":"2"}`:              {"OTLP", false},
		"7 eni-1 10.0.0.1 10.0.0.2 ACCEPT\n":        {"--fields", false},
		`{"message":"eni-1 10.0.0.1 10.0.0.2"}`:     {"--fields", false},
		"address,service\n10.0.0.1,web\n":           {"--inventory", true},
		`{"level":"info","message":"it has begun"}`: {"none of", true},
		"<!DOCTYPE html>\n":                         {"none of", true},
	} {
		err := readers.Split("in", strings.NewReader(input), readers.Options{}, func(flow.Chunk) error { return nil })
		require.ErrorIs(t, err, readers.ErrUnknownFormat, input)
		assert.ErrorContains(t, err, want.words, input)
		_, stray := readers.File{Name: "in", InFolder: true}.Stray(err)
		assert.Equal(t, want.stray, stray, input)
		_, stray = readers.File{Name: "in"}.Stray(err)
		assert.False(t, stray, input)
	}
}
