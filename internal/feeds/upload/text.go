package upload

import (
	"bytes"
	"io"
	"slices"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// headersKept is how many headers and comments are put before some lines. It covers all of Zeek's.
const headersKept = 16

// text gives the lines of a piece by number. It reads only as far as it is asked, which is seldom far.
type text struct {
	piece Piece
	// data is the start of the content, and starts has the offset of each line so far.
	data   []byte
	starts []int
	// probes is set for a new piece, and entered lists the entries that it adds.
	probes  []probe
	entered []string
	// failure is why the content could not be read. Lines are empty from there on.
	failure error
}

func newText(piece Piece) *text {
	data, _ := heldBytes(piece.Content)
	return &text{piece: piece, data: data, starts: []int{0}}
}

// readMore doubles data, and reports whether there was more.
func (t *text) readMore() bool {
	size := min(max(2*int64(len(t.data)), longestLine), t.piece.Content.Size())
	if size == int64(len(t.data)) || t.failure != nil {
		return false
	}
	data, err := allBytes(io.NewSectionReader(t.piece.Content, 0, size))
	if err != nil {
		t.failure = admit.Unavailable(err)
		return false
	}
	t.data = data
	return true
}

// HasLines reports whether the piece has a hash for each line. Otherwise it is taken whole.
func (p Piece) HasLines() bool { return p.Input != "" }

func (t *text) hashes() lineHashes { return t.piece.Hashes }

func (t *text) offset(line int) int {
	for len(t.starts) <= line {
		_, rest, ended := bytes.Cut(t.data[t.starts[len(t.starts)-1]:], []byte{'\n'})
		if ended || !t.readMore() {
			t.starts = append(t.starts, len(t.data)-len(rest))
		}
	}
	return t.starts[line]
}

func (t *text) span(from, to int) []byte {
	end := t.offset(to)
	return t.data[t.offset(from):end]
}

// line has no line ending.
func (t *text) line(number int) []byte {
	line, _ := format.NextLine(t.span(number, number+1))
	return line
}

// lastLines returns up to so many lines, the last first, without reading those before them.
func (t *text) lastLines(count int) (lines [][]byte) {
	start := max(t.piece.Content.Size()-int64(count*longestLine), 0)
	data, err := allBytes(from(t.piece.Content, start))
	if err != nil {
		t.failure = admit.Unavailable(err)
		return nil
	}
	for len(data) > 0 && len(lines) < count {
		first := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
		line, _ := format.NextLine(data[first:])
		lines = append(lines, line)
		data = data[:first]
	}
	return lines
}

// between returns some lines, after the headers that give their format.
func (t *text) between(from, to int) *io.SectionReader {
	if !t.piece.HasLines() {
		return t.piece.Content
	}
	var parts [][]byte
	for line := from - 1; line >= 0 && len(parts) < headersKept; line-- {
		if t.hashes().at(line) == headerHash {
			parts = append(parts, t.span(line, line+1))
		}
	}
	slices.Reverse(parts)
	return inMemory(slices.Concat(append(parts, t.span(from, to))...))
}

// without has empty lines in place of the repeats, which are in order, so that the others keep their numbers.
func (t *text) without(repeats []repeat) *io.SectionReader {
	if len(repeats) == 0 {
		return t.piece.Content
	}
	var kept []byte
	next := 0
	for _, lines := range repeats {
		kept = append(kept, t.span(next, lines.From)...)
		kept = append(kept, bytes.Repeat([]byte{'\n'}, lines.To-lines.From)...)
		next = lines.To
	}
	return inMemory(append(kept, t.span(next, t.hashes().lines())...))
}
