package calls

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/svcmap/svcmap/internal/base/prefetch"
)

// Pulse is how some calls fared in each slot. It stays in its stored form, and is never changed in place, so that the
// slots which a round does not touch cost it only a copy.
//
// For each slot, in order, it holds two varints and a Beat: how far the slot is from the one before, and the beat's size.
type Pulse []byte

// All yields the slots that have any sum. It stops at damage.
func (p Pulse) All() iter.Seq2[Slot, Beat] {
	return func(yield func(Slot, Beat) bool) {
		r := readPulse(p) // as the loop's own variable, it would be copied in each turn
		for r.beat != nil && yield(r.slot, r.beat) {
			r.next()
		}
	}
}

// WritePulse makes a pulse from the sums that fill gives each slot in turn.
func WritePulse(slots Slots, fill func(Slot, *Sums)) Pulse {
	var w pulseWriter
	var sums Sums
	for slot := slots.From; slot < slots.To; slot++ {
		fill(slot, &sums)
		w.drain(slot, &sums)
	}
	return w.pulse
}

// Plus returns the sum of two pulses.
func (p Pulse) Plus(other Pulse) Pulse {
	if len(p) == 0 {
		return other
	}
	return p.combine(other, true)
}

// Pulses is a pulse in parts that follow each other in time, as those of successive windows do. That spares copying them.
type Pulses [][]byte

// All is Pulse.All.
func (p Pulses) All() iter.Seq2[Slot, Beat] {
	return func(yield func(Slot, Beat) bool) {
		for _, part := range p {
			r := readPulse(part)
			for ; r.beat != nil; r.next() {
				if !yield(r.slot, r.beat) {
					return
				}
			}
		}
	}
}

// Fetch asks for their memory, which lies in as many places as there are parts.
func (p Pulses) Fetch() {
	const line = 64
	for _, part := range p {
		for i := 0; i < len(part); i += 2 * line {
			prefetch.Both(&part[i], &part[min(i+line, len(part)-1)])
		}
	}
}

// From leaves out the parts that are sure to end before a slot.
func (p Pulses) From(slot Slot) Pulses {
	for len(p) > 1 && readPulse(p[1]).slot <= slot {
		p = p[1:]
	}
	return p
}

// Plus returns the sum of two.
func (p Pulses) Plus(other Pulses) Pulses { return Pulses{p.whole().Plus(other.whole())} }

func (p Pulses) whole() Pulse {
	var w pulseWriter
	for slot, beat := range p.All() {
		w.write(slot, beat)
	}
	return w.pulse
}

// Minus takes away what was added before.
func (p Pulse) Minus(other Pulse) Pulse { return p.combine(other, false) }

func (p Pulse) combine(other Pulse, adds bool) Pulse {
	if len(other) == 0 {
		return p
	}
	w := pulseWriter{pulse: make(Pulse, 0, len(p)+len(other))}
	var sums Sums
	own := readPulse(p)
	for slot, theirs := range other.All() {
		for ; own.beat != nil && own.slot < slot; own.next() {
			w.write(own.slot, own.beat)
		}
		if own.beat == nil || own.slot > slot {
			if adds {
				w.write(slot, theirs)
			}
			continue
		}
		for measure, n := range own.beat.All() {
			sums.Add(measure, n)
		}
		for measure, n := range theirs.All() {
			if adds {
				sums.Add(measure, n)
			} else {
				sums.take(measure, n)
			}
		}
		w.drain(slot, &sums)
		own.next()
	}
	for ; own.beat != nil; own.next() {
		w.write(own.slot, own.beat)
	}
	if len(w.pulse) == 0 {
		return nil
	}
	return w.pulse
}

// Within keeps some of the slots.
func (p Pulse) Within(slots Slots) Pulse {
	var w pulseWriter
	for slot, beat := range p.All() {
		if slots.Contains(slot) {
			if w.pulse == nil {
				w.pulse = make(Pulse, 0, len(p))
			}
			w.write(slot, beat)
		}
	}
	return w.pulse
}

// Counts leaves out the timings.
func (p Pulse) Counts() Pulse {
	if len(p) == 0 {
		return nil
	}
	w := pulseWriter{pulse: make(Pulse, 0, len(p)/3+8)}
	for slot, beat := range p.All() {
		w.write(slot, beat.counts())
	}
	return w.pulse
}

// pulseReader stands at a slot, or has no beat once it is past the last.
type pulseReader struct {
	rest Pulse
	slot Slot
	beat Beat
}

func readPulse(p Pulse) pulseReader {
	r := pulseReader{rest: p}
	r.next()
	return r
}

func (r *pulseReader) next() {
	if rest := r.rest; len(rest) > 1 && rest[0]|rest[1] < 0x80 && int(rest[1]) <= len(rest)-2 && r.slot < math.MaxInt32 { // as most are
		r.slot += Slot(rest[0])
		r.beat = Beat(rest[2 : 2+rest[1]])
		r.rest = rest[2+rest[1]:]
		return
	}
	r.beat = nil
	step, stepSize := binary.Uvarint(r.rest)
	if stepSize <= 0 || step > uint64(^r.slot) {
		return
	}
	size, sizeSize := binary.Uvarint(r.rest[stepSize:])
	if sizeSize <= 0 || size > uint64(len(r.rest)-stepSize-sizeSize) {
		return
	}
	rest := r.rest[stepSize+sizeSize:]
	r.slot += Slot(step)
	r.beat = Beat(rest[:size])
	r.rest = rest[size:]
}

type pulseWriter struct {
	pulse Pulse
	last  Slot
}

// drain writes the sums, and leaves them empty.
func (w *pulseWriter) drain(slot Slot, sums *Sums) {
	var room [128]byte
	w.write(slot, sums.drain(room[:0]))
}

func (w *pulseWriter) write(slot Slot, beat Beat) {
	if len(beat) == 0 {
		return
	}
	w.pulse = binary.AppendUvarint(w.pulse, uint64(slot-w.last))
	w.pulse = binary.AppendUvarint(w.pulse, uint64(len(beat)))
	w.pulse = append(w.pulse, beat...)
	w.last = slot
}
