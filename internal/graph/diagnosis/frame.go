package diagnosis

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// Frame says what time is judged, and against what.
type Frame struct {
	Examined calls.Slots
	// Normal is where the normal time is looked for. Unless it is Trusted, troubled stretches in it do not count, and
	// calm ones in Examined do.
	Normal  calls.Slots
	Trusted bool
	// Live is set if the question is about the present, so that a fault which has ended is no incident.
	Live bool
	// Now is the present slot, or zero in a recording.
	Now calls.Slot
	// Connected is the last slot in which the network layer could have shown a failure. It gives rows only where one did.
	Connected calls.Slot
}

func (f *Frame) holds(slot calls.Slot) bool {
	return f.Examined.Contains(slot) || f.Normal.Contains(slot)
}

// Fit cuts the examined time down to what a recording holds after its normal time. If none is given, that is its
// first quarter.
func (f Frame) Fit(rows []Row, each Each) Frame {
	heard := timelinesOf(&f, rows, each)
	slots := slices.Compact(slices.Sorted(slices.Values(slices.Concat(heard[:]...))))
	if len(slots) == 0 {
		return f
	}
	f.Examined = calls.Slots{From: slots[len(slots)/4], To: slots[len(slots)-1] + 1}
	if f.Trusted {
		f.Examined.From = min(f.Normal.To, f.Examined.To)
	} else {
		f.Normal = calls.Slots{From: slots[0], To: f.Examined.From}
	}
	return f
}

// timeline holds, in order, the slots in which a layer heard anything. Other slots prove nothing.
type timeline []calls.Slot

func timelinesOf(frame *Frame, rows []Row, each Each) (timelines [calls.Layers]timeline) {
	parts := make([][calls.Layers]slotSet, partsOf(rows))
	each(len(parts), func(part int) {
		for layer := range parts[part] {
			parts[part][layer] = slotSet{}
		}
		var unheard [calls.Layers]calls.Slot
		first, end := boundsOf(rows, part)
		for _, row := range rows[first:end] {
			if row.Endpoint == "" && unheard[row.Layer] < allHeard {
				heard := parts[part][row.Layer]
				from := unheard[row.Layer]
				heard.add(row.Pulse.From(from))
				unheard[row.Layer] = min(heard.firstMissing(frame.Normal, from), heard.firstMissing(frame.Examined, from))
			}
		}
	})
	for layer := range timelines {
		heard := slotSet{}
		if calls.Layer(layer) == calls.Network && frame.Connected > 0 {
			heard.add(calls.Pulses{calls.OneEach([]calls.Slot{frame.Connected}, calls.Requests)})
		}
		for i := range parts {
			for word, bits := range parts[i][layer] {
				heard[word] |= bits
			}
		}
		timelines[layer] = slices.DeleteFunc(heard.sorted(), func(slot calls.Slot) bool { return !frame.holds(slot) })
	}
	return timelines
}

// slotSet holds 64 slots in a word, so that most of them cost no look into the map.
type slotSet map[calls.Slot]uint64

func (s slotSet) add(pulse calls.Pulses) {
	var word calls.Slot
	var bits uint64
	for slot := range pulse.All() {
		if slot/64 != word && bits != 0 {
			s[word] |= bits
			bits = 0
		}
		word = slot / 64
		bits |= 1 << (slot % 64)
	}
	s[word] |= bits
}

// allHeard is later than any slot.
const allHeard = ^calls.Slot(0)

// firstMissing is given a slot before which none is.
func (s slotSet) firstMissing(slots calls.Slots, from calls.Slot) calls.Slot {
	for slot := max(slots.From, from); slot < slots.To; slot++ {
		if s[slot/64]>>(slot%64)&1 == 0 {
			return slot
		}
	}
	return allHeard
}

func (s slotSet) sorted() (slots []calls.Slot) {
	for _, word := range slices.Sorted(maps.Keys(s)) {
		for bit := range calls.Slot(64) {
			if s[word]>>bit&1 != 0 {
				slots = append(slots, word*64+bit)
			}
		}
	}
	return slots
}

// before counts the slots that are earlier than one.
func (t timeline) before(slot calls.Slot) int {
	n, _ := slices.BinarySearch(t, slot)
	return n
}

// end is the slot after the last.
func (t timeline) end() calls.Slot {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1] + 1
}
