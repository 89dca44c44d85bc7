package ingest

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

const (
	// markSize is the bytes that the server keeps for each line. Where two inputs part, the first line that differs
	// passes for the other's once in 65,536 times.
	markSize = 2
	// anyMark stands where an old piece has let a mark go.
	anyMark = 0
	// longestLine is over the readers' limit, so the rest of a longer line does not matter.
	longestLine = 64 << 10
	// witnessSize is how much of a file is compared before going on where it was left.
	witnessSize = 4 << 10
)

// chain is a hash of all the lines so far, whatever their line endings. It is stored, so it must never change.
type chain xxh3.Uint128

// next returns the chain after the first line of data, and what follows that line.
func (c chain) next(data []byte) (_ chain, rest []byte) {
	line, rest := format.NextLine(data)
	hash := xxh3.Hash128Seed(line[:min(len(line), longestLine)], c.Lo)
	return chain{Lo: hash.Lo, Hi: hash.Hi ^ bits.RotateLeft64(c.Hi, 1)}, rest
}

func (c chain) mark() uint16 { return max(uint16(c.Lo), anyMark+1) }

// cursor is a place between two lines of an input, all before which is stored.
type cursor struct {
	offset, lines int64
	chain         chain
	// head gives the format of the lines from here on.
	head []byte
	// marks is what remains of the stored piece that the last line was in.
	marks []byte
	// unchecked is set if the last line was passed on anyMark.
	unchecked bool
	// witness is the bytes before offset. It is empty until some line is known to be stored.
	witness []byte
}

// begin passes the preamble at the start of an input.
func (c *cursor) begin(preamble, start []byte) {
	for rest := preamble; len(rest) > 0; c.lines++ {
		c.chain, rest = c.chain.next(rest)
	}
	if c.offset, c.head = int64(len(preamble)), bytes.Clone(preamble); len(preamble) == 0 {
		c.head = bytes.Clone(start[:min(len(start), format.HeadSize)])
	}
}

// resume seeks to the cursor, if the file is plain and still holds what it held there.
func (c *cursor) resume(file io.Reader) bool {
	seekable, ok := file.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok || !c.begun() || !startsWith(io.NewSectionReader(seekable, c.offset-int64(len(c.witness)), witnessSize), string(c.witness)) {
		return false
	}
	_, err := seekable.Seek(c.offset, io.SeekStart)
	return err == nil
}

func (c *cursor) begun() bool { return len(c.witness) > 0 }

// nextName is the name of a piece that starts here with these lines.
func (c *cursor) nextName(lines []byte) string {
	first, _ := c.chain.next(lines)
	return nameOf(xxh3.Uint128(first))
}

// marksFit reports whether the next mark is that of the first line.
func (c *cursor) marksFit(lines []byte) bool {
	first, _ := c.chain.next(lines)
	return len(c.marks) >= markSize && first.mark() == binary.BigEndian.Uint16(c.marks)
}

// match returns the cursor after those of the lines that the remaining marks cover, and their size.
func (c cursor) match(lines []byte) (_ cursor, size int) {
	for size < len(lines) && len(c.marks) >= markSize {
		next, rest := c.chain.next(lines[size:])
		stored := binary.BigEndian.Uint16(c.marks)
		if stored != next.mark() && stored != anyMark {
			c.marks = nil
			break
		}
		c.unchecked = stored == anyMark
		c.chain, c.marks, c.lines, size = next, c.marks[markSize:], c.lines+1, len(lines)-len(rest)
	}
	return c, size
}

// cut returns the cursor after as many of the lines as one piece may have, with their size and marks.
func (c cursor) cut(lines []byte) (_ cursor, size int, marks []byte) {
	rest := lines
	for c.marks = nil; len(rest) > 0 && len(marks) < maxPrefix/2; c.lines++ {
		c.chain, rest = c.chain.next(rest)
		marks = binary.BigEndian.AppendUint16(marks, c.chain.mark())
	}
	return c, len(lines) - len(rest), marks
}

// pass completes a match or a cut.
func (c *cursor) pass(lines []byte, options readers.Options) {
	c.offset += int64(len(lines))
	c.head = readers.NextPreamble(c.head, lines, options)
	c.witness = append(bytes.Clone(c.witness), lines[max(len(lines)-witnessSize, 0):]...)
	c.witness = c.witness[max(len(c.witness)-witnessSize, 0):]
}
