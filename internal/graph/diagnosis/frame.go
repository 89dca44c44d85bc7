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
	// Connected is the last slot in which the network layer could have shown a failure. It gives rows only where one did.
	Connected calls.Slot
}

func (f *Frame) holds(slot calls.Slot) bool {
	return f.Examined.Contains(slot) || f.Normal.Contains(slot)
}

// Fit cuts the examined time down to what a recording holds after its normal time. If none is given, that is its
// first quarter.
func (f Frame) Fit(rows []Row) Frame {
	heard := timelinesOf(&f, rows)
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

func timelinesOf(frame *Frame, rows []Row) (timelines [calls.Layers]timeline) {
	// A word holds 64 slots, so that most slots cost no look into the map.
	var heard [calls.Layers]map[calls.Slot]uint64
	for layer := range heard {
		heard[layer] = map[calls.Slot]uint64{}
	}
	for i := range rows {
		if rows[i].Endpoint != "" {
			continue
		}
		var word calls.Slot
		var bits uint64
		for slot := range rows[i].Pulse.All() {
			if slot/64 != word {
				heard[rows[i].Layer][word] |= bits
				word = slot / 64
				bits = 0
			}
			bits |= 1 << (slot % 64)
		}
		heard[rows[i].Layer][word] |= bits
	}
	heard[calls.Network][frame.Connected/64] |= 1 << (frame.Connected % 64)
	for layer, words := range heard {
		for _, word := range slices.Sorted(maps.Keys(words)) {
			for bit := range calls.Slot(64) {
				if slot := word*64 + bit; words[word]>>bit&1 != 0 && slot > 0 && frame.holds(slot) {
					timelines[layer] = append(timelines[layer], slot)
				}
			}
		}
	}
	return timelines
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
