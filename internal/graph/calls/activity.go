package calls

import (
	"cmp"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Active is the windows that had calls. It is empty where that is not known.
type Active struct {
	// Span reaches from the first to the last.
	topology.Range
	// pauses holds, in order, the first window of each stretch without calls and the first after it. Steady traffic
	// has none, and so costs no memory.
	pauses []uint32
}

// Runs lists the stretches with calls.
func (a Active) Runs() (runs []topology.Range) {
	if a.Empty() {
		return nil
	}
	from := a.From
	for i := 0; i+1 < len(a.pauses); i += 2 {
		runs = append(runs, topology.Range{From: from, To: topology.Window(a.pauses[i])})
		from = topology.Window(a.pauses[i+1])
	}
	return append(runs, topology.Range{From: from, To: a.To})
}

func (a *Active) merge(other Active) {
	switch {
	case other.Empty():
	case a.Empty():
		a.Range = other.Range
		a.pauses = slices.Clone(other.pauses)
	case other.From >= a.To || len(other.pauses) == 0 && other.From >= a.lastRunFrom():
		a.extend(other.Range)
		a.pauses = append(a.pauses, other.pauses...)
	default:
		runs := append(a.Runs(), other.Runs()...)
		slices.SortFunc(runs, func(x, y topology.Range) int { return cmp.Compare(x.From, y.From) })
		*a = Active{Range: runs[0]}
		for _, run := range runs[1:] {
			a.extend(run)
		}
	}
}

func (a *Active) lastRunFrom() topology.Window {
	if len(a.pauses) == 0 {
		return a.From
	}
	return topology.Window(a.pauses[len(a.pauses)-1])
}

// extend adds a run that starts no earlier than the last.
func (a *Active) extend(run topology.Range) {
	if run.From > a.To {
		a.pauses = append(a.pauses, uint32(a.To), uint32(run.From))
	}
	a.To = max(a.To, run.To)
}

// activity is how many calls one observer saw, and when.
type activity struct {
	calls  uint64
	active Active
}

func (s *Stats) activity() activity {
	return activity{calls: saturate.Add(s.Requests, s.Connections), active: s.Active}
}

func (a *activity) add(other activity) {
	a.calls = saturate.Add(a.calls, other.calls)
	a.active.merge(other.active)
}

// missedBy estimates, at an even rate, how many of the calls came while another observer saw none.
func (a activity) missedBy(other activity) uint64 {
	if a.active.Empty() || other.active.Empty() {
		return 0
	}
	steady := len(a.active.pauses)+len(other.active.pauses) == 0
	if steady && a.active.From >= other.active.From && a.active.To <= other.active.To {
		return 0
	}
	var all, missed topology.Window
	theirs := other.active.Runs()
	// silence is the time between two of their runs.
	silence := topology.Range{To: theirs[0].From}
	for _, run := range a.active.Runs() {
		all += run.To - run.From
		for {
			missed += missedIn(silence, run)
			if silence.To >= run.To {
				break
			}
			silence = topology.Range{From: theirs[0].To, To: math.MaxUint32}
			theirs = theirs[1:]
			if len(theirs) > 0 {
				silence.To = theirs[0].From
			}
		}
	}
	return saturate.Round(math.Ceil(float64(a.calls) * float64(missed) / float64(all)))
}

// missedIn returns how many windows of a run lie in another observer's silence. Two observers may put one call in
// neighbouring windows, so a run that only touches the ends of the silence has none.
func missedIn(silence, run topology.Range) topology.Window {
	from := max(silence.From, run.From)
	to := min(silence.To, run.To)
	if from >= to || max(from, silence.From+1) >= min(to, silence.To-1) {
		return 0
	}
	return to - from
}
