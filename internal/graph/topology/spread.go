package topology

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Spread divides a link's counts in one window by time: failed attempts by the slot, and agents' traffic by the minute, which
// stands at its first slot. It is empty where the records' times are not good enough.
//
// It stays in its stored form. Each entry is a byte with the slot and a flag for each end that has counts, and then those as
// varints. A slot may have several entries, so spreads add up by being joined.
type Spread []byte

// endFlag is that of the caller's end, and twice it the callee's.
const endFlag = 1 << 5

// With adds an entry.
func (s Spread) With(slot int, ends Ends) Spread {
	head := len(s)
	s = append(s, byte(slot))
	for end, counts := range ends {
		if counts != (Counts{}) {
			s[head] |= endFlag << end
			s = binary.AppendUvarint(binary.AppendUvarint(s, counts.Bytes), counts.Packets)
		}
	}
	return s
}

// All yields the entries, whose slots count from the window's start. It stops at damage.
func (s Spread) All() iter.Seq2[int, Ends] {
	return func(yield func(int, Ends) bool) {
		rest := s
		sound := true
		next := func() uint64 {
			n, size := binary.Uvarint(rest)
			sound = sound && size > 0
			rest = rest[max(size, 0):]
			return n
		}
		for len(rest) > 0 {
			head := rest[0]
			rest = rest[1:]
			var ends Ends
			for end := range ends {
				if head&(endFlag<<end) != 0 {
					ends[end] = Counts{Bytes: next(), Packets: next()}
				}
			}
			if slot := int(head % endFlag); !sound || slot >= SlotsPerWindow || !yield(slot, ends) {
				return
			}
		}
	}
}

// Slots returns those that have an entry.
func (s Spread) Slots() (slots SlotSet) {
	for slot := range s.All() {
		slots |= 1 << slot
	}
	return slots
}

// Within sums the entries of some slots, and reports whether there are any.
func (s Spread) Within(slots SlotSet) (sum Ends, found bool) {
	for slot, ends := range s.All() {
		if slots.Has(slot) {
			sum.Add(ends)
			found = true
		}
	}
	return sum, found
}

// AtEnd leaves out the counts of the other end.
func (s Spread) AtEnd(end int) (kept Spread) {
	for slot, ends := range s.All() {
		ends[1-end] = Counts{}
		kept = kept.With(slot, ends)
	}
	return kept
}

// Uncounted says only when there was traffic.
func (s Spread) Uncounted() (slots Spread) {
	for slot := range s.All() {
		slots = slots.With(slot, Ends{})
	}
	return slots
}

// SpreadSums is a Spread that can be added to. It has one entry for each slot, in order.
type SpreadSums []slotSum

type slotSum struct {
	slot int
	ends Ends
}

// Add adds to a slot.
func (s *SpreadSums) Add(slot int, ends Ends) {
	i, found := slices.BinarySearchFunc(*s, slot, func(sum slotSum, slot int) int { return sum.slot - slot })
	if !found {
		*s = slices.Insert(*s, i, slotSum{slot: slot})
	}
	(*s)[i].ends.Add(ends)
}

// Spread returns the stored form.
func (s SpreadSums) Spread() Spread {
	if len(s) == 0 {
		return nil
	}
	const usualEntryBytes = 12
	spread := make(Spread, 0, usualEntryBytes*len(s))
	for _, sum := range s {
		spread = spread.With(sum.slot, sum.ends)
	}
	return slices.Clip(spread)
}
