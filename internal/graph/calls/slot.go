package calls

import (
	"math"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// SlotSeconds is the length of a Slot. It divides a window.
const SlotSeconds = topology.SlotSeconds

// SlotsPerWindow is how many slots a window has.
const SlotsPerWindow = topology.SlotsPerWindow

// Slot numbers ten seconds of event time, from the Unix epoch.
type Slot uint32

// SlotAt returns the slot of a time in Unix seconds.
func SlotAt(unix int64) Slot { return Slot(min(max(unix, 0)/SlotSeconds, math.MaxInt32)) }

// Start is the slot's first moment.
func (s Slot) Start() time.Time { return time.Unix(int64(s)*SlotSeconds, 0).UTC() }

// Window is the one that holds the slot.
func (s Slot) Window() topology.Window { return topology.Window(s / SlotsPerWindow) }

// Slots reaches from one slot up to, but not including, another.
type Slots struct{ From, To Slot }

// SlotsOf widens the time in [from, to) to whole slots.
func SlotsOf(from, to time.Time) Slots {
	last := to.Add(SlotSeconds*time.Second - time.Nanosecond)
	return Slots{SlotAt(from.Unix()), SlotAt(last.Unix())}
}

// SlotsIn returns those of whole windows.
func SlotsIn(span topology.Range) Slots {
	return SlotsOf(span.From.Start(), span.To.Start())
}

// Len counts the slots.
func (s Slots) Len() int { return max(int(s.To)-int(s.From), 0) }

// Last returns the slots at the end that last no longer than a time.
func (s Slots) Last(longest time.Duration) Slots {
	s.From = s.To - Slot(min(s.Len(), int(longest/time.Second)/SlotSeconds))
	return s
}

// Contains reports whether the slot is one of them.
func (s Slots) Contains(slot Slot) bool { return s.From <= slot && slot < s.To }

// Windows widens the slots to whole windows.
func (s Slots) Windows() topology.Range {
	if s.Len() == 0 {
		return topology.Range{}
	}
	return topology.Range{From: s.From.Window(), To: (s.To - 1).Window() + 1}
}
