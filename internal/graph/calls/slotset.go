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

// Within returns those of a window's set that lie in the slots.
func (s Slots) Within(w topology.Window, set topology.SlotSet) WindowSlots {
	first := Slot(w) * SlotsPerWindow
	below := func(slot Slot) uint32 { return 1<<min(max(slot, first)-first, SlotsPerWindow) - 1 }
	return WindowSlots{first, uint32(set) & below(s.To) &^ below(s.From)}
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
