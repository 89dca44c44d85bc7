package row

import (
	"encoding/binary"
	"math/bits"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	eachLane = 0x0001000100010001
	// gather moves the high bit of each byte into the top byte of a product.
	gather = 0x0002040810204081
)

// For each pattern of text bytes in a word: the offsets that follow its separators, as four lanes, and their number.
var cellStarts, cellCounts = separatorTables()

func separatorTables() (starts [256]uint64, counts [256]uint8) {
	for text := range starts {
		for separators := ^uint8(text); separators != 0; separators &= separators - 1 {
			starts[text] |= uint64(bits.TrailingZeros8(separators)+1) << (16 * counts[text])
			counts[text]++
		}
		if counts[text] > 4 {
			counts[text] = MaxCells // more than the lanes hold: overflow the row
		}
	}
	return starts, counts
}

// SplitSpaces splits a line of at most MaxSize bytes at runs of white space and returns the number of cells, which is
// over MaxCells if they do not fit. It is fastest when there are as many as expected.
func (r *Row) SplitSpaces(line []byte, expected int) int {
	r.point(line)
	if r.markSeparators(len(line), expected) && r.noneEmpty(expected) {
		return expected
	}
	return r.splitRuns(line)
}

// markSeparators starts a cell after each separator, and reports whether the expected cell ends the line.
// It runs past the end in long strides, which keeps the number of strides predictable.
func (r *Row) markSeparators(size, expected int) bool {
	text, next, base := r.text, uint(2), uint64(0)
	for at := uint16(0); int(at) <= size; at += 32 {
		stride := (*[32]byte)(text[at:])
		next = r.mark(next, base, binary.LittleEndian.Uint64(stride[0:]))
		next = r.mark(next, base+8*eachLane, binary.LittleEndian.Uint64(stride[8:]))
		next = r.mark(next, base+16*eachLane, binary.LittleEndian.Uint64(stride[16:]))
		next = r.mark(next, base+24*eachLane, binary.LittleEndian.Uint64(stride[24:]))
		base += 32 * eachLane
	}
	return next <= MaxCells && int(next) > expected+1 && int(r.start(expected+1)) == size+1
}

func (r *Row) mark(next uint, base, word uint64) uint {
	aboveSpace := ((word&^highBits + 0x5f*eachByte) | word) & highBits * gather >> 56
	binary.LittleEndian.PutUint64(r.starts[2*uint(uint8(next)):], base+cellStarts[aboveSpace])
	return next + uint(cellCounts[aboveSpace])
}

// noneEmpty checks four cells at a time; it says no to rows of fewer.
func (r *Row) noneEmpty(cells int) bool {
	if cells < 4 {
		return false
	}
	short := r.sizesLessOne(1)
	for c := cells - 3; c > 1; c -= 4 {
		short |= r.sizesLessOne(Column(c))
	}
	return short&(0x8000*eachLane) == 0
}

func (r *Row) sizesLessOne(c Column) uint64 {
	starts := r.starts[2*int(c):]
	return binary.LittleEndian.Uint64(starts[2:]) - binary.LittleEndian.Uint64(starts) - 2*eachLane
}

func (r *Row) splitRuns(line []byte) int {
	r.reset()
	cells := 0
	for at := 0; at < len(line); at++ {
		from := at
		for at < len(line) && line[at] > ' ' {
			at++
		}
		if at == from {
			continue
		}
		if cells++; cells > MaxCells {
			break
		}
		r.put(Column(cells), line[from:at])
	}
	return cells
}
