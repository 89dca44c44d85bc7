package row

import (
	"encoding/binary"
	"math"
	"net/netip"
)

// Line reads values that single spaces separate, one after another. For a known layout that is faster than
// splitting the line first.
type Line struct{ text *window }

// Invalid is what Line gives in place of a number that it cannot read.
const Invalid = math.MaxUint64

// Line starts to read a line of at most MaxSize bytes. The caller must check that it did not read past the end.
func (r *Row) Line(line []byte) Line {
	if cap(line) >= Slack {
		return Line{(*window)(line[:Slack])}
	}
	r.point(line)
	return Line{r.text}
}

// Separators has a bit for each of the next 8 bytes that is a space or a control character, or -1 if one is not ASCII.
func (l Line) Separators(at uint16) int {
	word := l.text.word(at)
	if word&highBits != 0 {
		return -1
	}
	return int(aboveSpace(word) ^ 0xff)
}

// Cursor is a place in a run of numbers and IPv4 addresses.
type Cursor struct {
	At uint16
	// stops has the punctuation from At on.
	stops uint64
}

// Cursor starts to read a run of at most 64 bytes.
func (l Line) Cursor(at uint16) Cursor {
	run := (*[64]byte)(l.text[at:])
	return Cursor{at, stopsIn(run, 0) | stopsIn(run, 8) | stopsIn(run, 16) | stopsIn(run, 24) |
		stopsIn(run, 32) | stopsIn(run, 40) | stopsIn(run, 48) | stopsIn(run, 56)}
}

func stopsIn(run *[64]byte, at int) uint64 {
	return punctuation(binary.LittleEndian.Uint64(run[at:])) << at
}

func (c Cursor) skip(size uint16) Cursor { return Cursor{c.At + size, c.stops >> (size & 63)} }

// Uint reads up to 8 digits and a space.
func (l Line) Uint(c Cursor) (uint64, Cursor) {
	size := pastFirst(c.stops) - 1
	value, bad := l.text.digits(c.At, size)
	if bad != 0 || size-1 >= 8 || l.text[c.At+size] != ' ' {
		return Invalid, c
	}
	return value, c.skip(size + 1)
}

// Seconds reads the 10 digits of a Unix time.
func (l Line) Seconds(at uint16) uint64 {
	low, bad := l.text.digits(at+2, 8)
	first := uint64(l.text[at] - '0')
	second := uint64(l.text[at+1] - '0')
	if bad != 0 || first > 9 || second > 9 {
		return Invalid
	}
	return (first*10+second)*1e8 + low
}

// IPv4 reads an address and a space. It gives the zero Addr for anything else.
func (l Line) IPv4(c Cursor) (netip.Addr, Cursor) {
	address, size, bad := l.text.ipv4(c.At, c.stops, ' ')
	if bad != 0 {
		return netip.Addr{}, c
	}
	return addrFrom(address), c.skip(size)
}
