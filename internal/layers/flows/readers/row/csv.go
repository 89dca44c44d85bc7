package row

import (
	"bytes"
	"math/bits"
)

// SplitCSV splits a line of at most MaxSize bytes at a separator, removing quotes and the spaces around cells.
// It returns the number of cells: over MaxCells if they do not fit, and -1 if a quote is left open.
func (r *Row) SplitCSV(line []byte, separator byte) int {
	r.reset()
	for c := Column(1); c <= MaxCells; c++ {
		line = bytes.TrimLeft(line, " ")
		quoted := len(line) > 0 && line[0] == '"'
		if quoted {
			var closed bool
			if line, closed = r.putQuoted(c, line[1:]); !closed {
				return -1
			}
		}
		cell := line
		rest := line
		more := false
		if end := bytes.IndexByte(line, separator); end >= 0 {
			cell = line[:end]
			rest = line[end+1:]
			more = true
		}
		cell = bytes.TrimSpace(cell)
		if !quoted {
			r.put(c, cell)
		} else if len(cell) > 0 {
			return -1
		}
		if !more {
			return int(c)
		}
		line = rest
	}
	return MaxCells + 1
}

// putQuoted sets a cell to the text before the closing quote, and returns what follows that quote.
func (r *Row) putQuoted(c Column, text []byte) (rest []byte, closed bool) {
	cell := r.text[r.filled:r.filled]
	for {
		end := bytes.IndexByte(text, '"')
		if end < 0 {
			return nil, false
		}
		cell = append(cell, text[:end]...)
		text = text[end+1:]
		if len(text) == 0 || text[0] != '"' {
			r.put(c, bytes.TrimSpace(cell))
			return text, true
		}
		cell = append(cell, '"')
		text = text[1:]
	}
}

// SplitCommas splits a text of at most MaxSize bytes at every comma, where no cell is quoted or padded.
// It returns the number of cells, which is over MaxCells if they do not fit.
func (r *Row) SplitCommas(text []byte) int {
	r.point(text)
	cells := 1
	for at := 0; at < len(text); at += 8 {
		commas := equal(r.text.word(uint16(at)), ',')
		if left := len(text) - at; left < 8 {
			commas &= 1<<(8*left) - 1
		}
		for ; commas != 0 && cells <= MaxCells; commas &= commas - 1 {
			cells++
			r.setStart(cells, at+bits.TrailingZeros64(commas)>>3+1)
		}
	}
	r.setStart(cells+1, len(text)+1)
	return cells
}
