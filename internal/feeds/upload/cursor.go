package upload

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// tailSize is how much of a file is compared before going on where it was left.
const tailSize = 4 << 10

// Cursor is a place between two lines of an input, all before which is stored. The zero value is the start.
type Cursor struct {
	offset int64
	chain  chain
	// Place is that of a piece that would start here.
	Place
	// head gives the format of the lines from here on.
	head     []byte
	isHeader func(line []byte) bool
	// stored is the piece called After, with the line hashes that remain of it.
	stored Stored
	// unchecked is set if the last line was passed on anyHash.
	unchecked bool
	// tail is the bytes before offset. It is empty until some line is known to be stored.
	tail []byte
}

// begin passes the preamble at the start of an input. Without one, head gives the format.
func (c *Cursor) begin(preamble, head []byte, options readers.Options) {
	for rest := preamble; len(rest) > 0; c.Line++ {
		var line []byte
		line, rest = format.NextLine(rest)
		c.chain = c.chain.after(line)
	}
	if len(preamble) > 0 {
		head = preamble
	}
	c.offset += int64(len(preamble))
	c.head = bytes.Clone(head[:min(len(head), format.HeadSize)])
	c.isHeader = readers.HeaderTest(c.head, options)
}

// resume seeks to the cursor, if the file is plain and still holds what it held there.
func (c *Cursor) resume(file io.Reader) bool {
	seekable, ok := file.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok || !c.Begun() {
		return false
	}
	if !startsWith(io.NewSectionReader(seekable, c.offset-int64(len(c.tail)), tailSize), string(c.tail)) {
		return false
	}
	_, err := seekable.Seek(c.offset, io.SeekStart)
	return err == nil
}

// Offset is how many bytes of the content come before.
func (c *Cursor) Offset() int64 { return c.offset }

// Head gives the format of the lines from here on.
func (c *Cursor) Head() []byte { return c.head }

// Begun reports whether some line is known to be stored.
func (c *Cursor) Begun() bool { return len(c.tail) > 0 }

// nextName is the name of a piece that starts here with these lines.
func (c *Cursor) nextName(lines []byte) string {
	line, _ := format.NextLine(lines)
	return nameOf(xxh3.Uint128(c.chain.after(line)))
}

// enter moves to the start of the piece with this name.
func (c *Cursor) enter(name string, stored Stored) {
	if c.Input == "" {
		c.Input = name
	}
	c.After = name
	c.AfterLines = 0
	c.stored = stored
}

func (c *Cursor) hashOf(line []byte) uint16 {
	if c.isHeader(line) {
		return headerHash
	}
	return hashOf(line)
}

// match returns the cursor after those of the lines that the remaining line hashes cover, and their size.
func (c Cursor) match(lines []byte) (_ Cursor, size int) {
	for size < len(lines) && len(c.stored.Hashes) >= hashSize {
		line, rest := format.NextLine(lines[size:])
		next := c.chain.after(line)
		hash := next.short()
		if c.stored.Unchained {
			hash = c.hashOf(line)
		}
		stored := lineHashes(c.stored.Hashes).at(0)
		if stored != hash && stored != anyHash {
			c.stored.Hashes = nil
			break
		}
		c.unchecked = stored == anyHash
		c.chain = next
		c.stored.Hashes = c.stored.Hashes[hashSize:]
		c.Line++
		c.AfterLines++
		size = len(lines) - len(rest)
	}
	return c, size
}

// cut returns the cursor after as many of the lines as one piece may have, with their size and line hashes.
func (c Cursor) cut(name string, lines []byte) (_ Cursor, size int, _ lineHashes) {
	c.enter(name, Stored{})
	var made lineHashes
	rest := lines
	for len(rest) > 0 && len(made) < MaxPrefix/2 {
		var line []byte
		line, rest = format.NextLine(rest)
		c.chain = c.chain.after(line)
		made = binary.BigEndian.AppendUint16(made, c.hashOf(line))
	}
	c.Line += int64(made.lines())
	c.AfterLines = made.lines()
	return c, len(lines) - len(rest), made
}

// pass completes a match or a cut.
func (c *Cursor) pass(lines []byte, options readers.Options) {
	c.offset += int64(len(lines))
	c.head = readers.NextPreamble(c.head, lines, options)
	c.tail = append(bytes.Clone(c.tail), lines[max(len(lines)-tailSize, 0):]...)
	c.tail = c.tail[max(len(c.tail)-tailSize, 0):]
}
