package calls

import (
	"math/bits"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// WindowSlots is some slots of one window.
type WindowSlots struct {
	first Slot
	set   uint32
}

// FirstSlot is that of a window.
func FirstSlot(w topology.Window) Slot { return Slot(w) * SlotsPerWindow }

// Of returns those that lie in a window.
func (s Slots) Of(w topology.Window) topology.SlotSet {
	first := FirstSlot(w)
	below := func(slot Slot) topology.SlotSet { return 1<<min(max(slot, first)-first, SlotsPerWindow) - 1 }
	return below(s.To) &^ below(s.From)
}

// Within returns those of a window's set that lie in the slots.
func (s Slots) Within(w topology.Window, set topology.SlotSet) WindowSlots {
	return WindowSlots{FirstSlot(w), uint32(set & s.Of(w))}
}

// Minutes widens the slots to whole minutes.
func (s Slots) Minutes() Slots {
	const each = topology.SlotsPerMinute
	return Slots{s.From / each * each, (s.To + each - 1) / each * each}
}

// Last returns the latest, if there is any.
func (w WindowSlots) Last() (slot Slot, found bool) {
	return w.first + Slot(bits.Len32(w.set>>1)), w.set != 0
}

// AppendTo adds them to a list, in order.
func (w WindowSlots) AppendTo(slots []Slot) []Slot {
	for set := w.set; set != 0; set &= set - 1 {
		slots = append(slots, w.first+Slot(bits.TrailingZeros32(set)))
	}
	return slots
}

// OneEach returns the pulse that counts one in each of some slots, which must ascend.
func OneEach(slots []Slot, measure Measure) Pulse {
	var w pulseWriter
	beat := Beat{byte(measure), 1}
	for _, slot := range slots {
		w.write(slot, beat)
	}
	return w.pulse
}
