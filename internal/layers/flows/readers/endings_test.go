package readers_test

import (
	"cmp"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

func TestOnlyTextWhoseFirstLineEndsInCRIsRewritten(t *testing.T) {
	const unchanged = ""
	for name, c := range map[string]struct{ input, want string }{
		"CR":              {"time,src,dst\r1,2,3\r", "time,src,dst\n1,2,3\n"},
		"JSON lines":      {"{\"time\":1}\r{\"time\":2}", "{\"time\":1}\n{\"time\":2}"},
		"UTF-16":          {"\xff\xfe" + strings.Join(strings.Split("time,src\r1,2\r", ""), "\x00") + "\x00", "time,src\n1,2\n"},
		"CRLF":            {"time,src,dst\r\n1,2,3\r\n", unchanged},
		"two CRs and LF":  {"time,src,dst\r\r\n1,2,3\r\r\n", unchanged},
		"half of CRLF":    {"time,src,dst\r", unchanged},
		"CR in a value":   {"time,src,dst\n1,\"a\rb\",3\n", unchanged},
		"CR in a title":   {"time,src,\"a\rb\"\n1,2,3\n", unchanged},
		"binary":          {"PAR1\x15\x04\x15abc\rdef\r", unchanged},
		"a length":        {"\r\x12abcdefghijk\r", unchanged},
		"a very long one": {strings.Repeat("a", 33<<10) + "\rb\r", unchanged},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want != unchanged, readers.Packed([]byte(c.input)))
			for _, source := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
				content, err := readers.Content(source, 0)
				require.NoError(t, err)
				got, err := io.ReadAll(content)
				require.NoError(t, err)
				assert.Equal(t, cmp.Or(c.want, c.input), string(got))
			}
		})
	}
}

func TestAFailureWithinTheFirstLineIsNotLost(t *testing.T) {
	content, err := readers.Content(iotest.TimeoutReader(strings.NewReader("time,src")), 0)
	require.NoError(t, err)
	got, err := io.ReadAll(content)
	assert.Equal(t, "time,src", string(got))
	assert.ErrorIs(t, err, iotest.ErrTimeout)
}
