package aggregate

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	secondBits = 9
	secondMask = 1<<secondBits - 1
)

// Times bounds the starts of some records within their window. The zero value holds none.
type Times struct {
	// left counts from the first start to the window's end, so that both fields merge by their maximum.
	left, until uint16
}

// SecondOf is the place of a start in its window.
func SecondOf(start int64) uint16 { return uint16(max(start, 0) % topology.WindowSeconds) }

// SlotOf is the Key.Slot of a start. A slot is shorter than networks take to give an address to its next holder.
func SlotOf(start int64) uint8 { return uint8(1 + SecondOf(start)/topology.SlotSeconds) }

// MinuteOf is the Key.Slot of a start's minute.
func MinuteOf(start int64) uint8 { return SlotOf(start - start%60) }

// Spreads is set in the Key.Slot of a row whose time is kept in its link's Spread.
const Spreads = 1 << 6

// spreadSlot is where the row stands in that. Traffic has a finer slot only so that its addresses can be named.
func (k *Key) spreadSlot() int {
	slot := int(k.Slot&^Spreads) - 1
	if k.Basis.Failed() {
		return slot
	}
	return slot - slot%topology.SlotsPerMinute
}

// OneSlot is the set of a start's slot.
func OneSlot(start int64) topology.SlotSet { return 1 << (SecondOf(start) / topology.SlotSeconds) }

// OneTime is the Times of a single start.
func OneTime(start int64) Times {
	second := SecondOf(start)
	return Times{left: topology.WindowSeconds - second, until: second + 1}
}

// Merge widens t by other.
func (t *Times) Merge(other Times) {
	t.left = max(t.left, other.left)
	t.until = max(t.until, other.until)
}

// In places the starts in their window.
func (t Times) In(w topology.Window) topology.Stretch {
	whole := w.Stretch()
	return topology.Stretch{From: whole.Until - int64(t.left), Until: whole.From + int64(t.until)}
}
