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

// For each pattern of text bytes in a word: the offsets that follow its separators, as four lanes, for each word of a
// stride; and the number of separators.
var cellStarts, cellCounts = separatorTables()

func separatorTables() (starts [4][256]uint64, counts [256]uint8) {
	for pattern := range counts {
		var lanes uint64
		for separators := ^uint8(pattern); separators != 0; separators &= separators - 1 {
			lanes |= uint64(bits.TrailingZeros8(separators)+1) << (16 * counts[pattern])
			counts[pattern]++
		}
		if counts[pattern] > 4 {
			counts[pattern] = MaxCells // more than the lanes hold: overflow the row
		}
		for word := range starts {
			starts[word][pattern] = lanes + uint64(word)*8*eachLane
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
// It runs past the end in long strides, which keeps the number of strides predictable. It refuses all but ASCII.
func (r *Row) markSeparators(size, expected int) bool {
	text := r.text
	next := uint(2)
	var base, seen uint64
	for at := 0; at <= size; at += 32 {
		stride := (*[32]byte)(text[uint16(at):])
		a := binary.LittleEndian.Uint64(stride[0:])
		b := binary.LittleEndian.Uint64(stride[8:])
		c := binary.LittleEndian.Uint64(stride[16:])
		d := binary.LittleEndian.Uint64(stride[24:])
		seen |= a | b | c | d
		next = r.mark(next, base, aboveSpace(a), &cellStarts[0])
		next = r.mark(next, base, aboveSpace(b), &cellStarts[1])
		next = r.mark(next, base, aboveSpace(c), &cellStarts[2])
		next = r.mark(next, base, aboveSpace(d), &cellStarts[3])
		base += 32 * eachLane
	}
	return seen&highBits == 0 && next <= MaxCells && int(next) > expected+1 && int(r.start(expected+1)) == size+1
}

// aboveSpace has a bit for each byte of an ASCII word that is no separator.
func aboveSpace(word uint64) uint64 { return (word + 0x5f*eachByte) & highBits * gather >> 56 }

func (r *Row) mark(next uint, base, pattern uint64, starts *[256]uint64) uint {
	binary.LittleEndian.PutUint64(r.starts[2*uint(uint8(next)):], base+starts[pattern])
	return next + uint(cellCounts[pattern])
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
		cells++
		if cells > MaxCells {
			break
		}
		r.put(Column(cells), line[from:at])
	}
	return cells
}
