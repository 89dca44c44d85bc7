// Package row splits one record into cells and reads their values, without allocating.
//
// The lengths of cells are unpredictable, so the common spellings are read a machine word at a time, with no branch
// on their content. Everything else falls to ordinary code.
package row

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
)

// The limits of a row.
const (
	MaxSize  = 32 << 10
	MaxCells = 250
)

// window is so large that a word can be loaded at any uint16 offset with no bounds check.
type window [math.MaxUint16 + 64]byte

// Slack is the spare capacity after a text that lets a Row read it in place instead of copying it.
const Slack = len(window{})

func (w *window) word(at uint16) uint64 { return binary.LittleEndian.Uint64(w[at:]) }

// Column numbers the cells of a row from 1. Column 0 is always empty.
type Column uint8

// Row is the cells of one record. A value that cannot be read gives zero, and is remembered as the row's fault.
type Row struct {
	text *window
	// starts holds little-endian uint16 offsets into text. A cell ends one byte before the next one starts.
	starts  [2 * (math.MaxUint8 + 8)]byte
	scratch *window
	filled  int

	// size is that of the JSON object being split, and escaped lists its cells that are yet to be unescaped.
	size    uint16
	escaped []escapedCell
	// scopes holds the members that have been met, in about learned bytes. That of the latest keys is top.
	scopes  map[*Keys]*scope
	learned int
	keys    *Keys
	top     *scope

	day    day
	faulty Column
	want   string
}

func (r *Row) start(c int) uint16 { return binary.LittleEndian.Uint16(r.starts[2*c:]) }

func (r *Row) setStart(c, at int) {
	binary.LittleEndian.PutUint16(r.starts[2*c:], uint16(at))
}

func (r *Row) span(c Column) (at, size uint16) {
	pair := binary.LittleEndian.Uint32(r.starts[2*int(c):])
	return uint16(pair), uint16(pair>>16) - uint16(pair) - 1
}

// reset starts a row whose cells will be copied into it.
func (r *Row) reset() {
	if r.scratch == nil {
		r.scratch = new(window)
	}
	r.text = r.scratch
	r.filled = 0
	r.want = ""
	r.setStart(0, -1)
	r.setStart(1, 0)
}

// point starts a row whose cells lie in text. The bytes after text, up to its capacity, may be read.
func (r *Row) point(text []byte) {
	r.reset()
	if cap(text) >= Slack {
		r.text = (*window)(text[:Slack])
		return
	}
	// What follows must end the last cell, and not look like a run of separators.
	copy(r.text[copy(r.text[:MaxSize], text):], "\n................................")
}

// Put sets a cell to a copy of value. Cells are put in order; putting the first one starts a new row.
func (r *Row) Put(c Column, value []byte) {
	if c == 1 {
		r.reset()
	}
	r.put(c, value)
}

func (r *Row) put(c Column, value []byte) {
	if r.filled+len(value) > MaxSize+MaxCells {
		r.Fail(c, "a shorter value")
		value = nil
	}
	r.setStart(int(c), r.filled)
	r.filled += copy(r.text[r.filled:], value) + 1
	r.text[r.filled-1] = ' '
	r.setStart(int(c)+1, r.filled)
}

// Cell returns a cell as it is written.
func (r *Row) Cell(c Column) []byte {
	at, size := r.span(c)
	return r.text[at:][:size]
}

// Empty reports whether nothing is written in a cell.
func (r *Row) Empty(c Column) bool {
	_, size := r.span(c)
	return size == 0
}

// Either returns the first of two columns in which something is written, or else the first.
func (r *Row) Either(first, second Column) Column {
	if r.Empty(first) && !r.Empty(second) {
		return second
	}
	return first
}

// Is reports whether a cell holds exactly this text.
func (r *Row) Is(c Column, text string) bool { return string(r.Cell(c)) == text }

// Text returns a cell, or nil if it holds a mark for a missing value.
func (r *Row) Text(c Column) []byte {
	cell := r.Cell(c)
	if len(cell) <= 4 && missing(cell) {
		return nil
	}
	return cell
}

func missing(cell []byte) bool {
	switch string(cell) {
	case "", "-", "null", "NULL", "None", "NaN", "N/A", "n/a", "NA", `\N`:
		return true
	}
	return false
}

// Fail records that a cell does not hold what is wanted, unless the row already has a fault.
func (r *Row) Fail(c Column, want string) {
	if r.want == "" {
		r.faulty = c
		r.want = want
	}
}

// Failed reports whether the row has a fault.
func (r *Row) Failed() bool { return r.want != "" }

// Forgive forgets the row's fault.
func (r *Row) Forgive() { r.want = "" }

// Fault describes the row's fault, given the names of its columns.
func (r *Row) Fault(names []string) string {
	return fmt.Sprintf("%s is %s: want %s", names[r.faulty-1], Quote(r.Cell(r.faulty)), r.want)
}

// Quote shortens text and makes it safe to show.
func Quote(text []byte) string {
	const shown = 48
	if len(text) > shown {
		return strconv.Quote(string(text[:shown])) + "..."
	}
	return strconv.Quote(string(text))
}
