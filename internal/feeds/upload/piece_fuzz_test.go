package upload_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
)

// The server takes a sender's word for the line hashes and the place of a piece, so they need not fit its content.
func FuzzPiece(f *testing.F) {
	f.Add([]byte("\x00\x01abcdefghabcdefgh"), line(1)+header+line(2), uint16(3), uint16(1))
	f.Add([]byte("abc"), record(1, 1, 1<<40)+line(1), uint16(0), uint16(9))
	f.Add([]byte{}, "\n", uint16(1), uint16(0))
	f.Fuzz(func(t *testing.T, hashes []byte, content string, line, afterLines uint16) {
		s := newSite(t, upload.Limits{})
		for i, name := range []string{"a", "b", "a", "b"} {
			answer, err := s.sender.To.Put(t.Context(), upload.Piece{
				Name: name, Attempt: "1", Hashes: hashes, Head: []byte(header), Keep: true, Again: i > 1,
				Place:   upload.Place{Input: name, Line: int64(line), After: "a", AfterLines: int(afterLines)},
				Content: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))),
			})
			require.NoError(t, err)
			assert.LessOrEqual(t, answer.Records.Accepted, uint64(strings.Count(content, "\n")+1))
		}
	})
}
