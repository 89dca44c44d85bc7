package diagnosis

import (
	"math"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// aspect is a way in which calls can be worse than usual.
type aspect uint8

// The aspects. Those from total to steps are in the order of the timings.
const (
	failures aspect = iota
	total
	gap
	own
	steps
	traffic
	// ceasing is calls that end just as their callers begin to fail or to hang.
	ceasing
)

// meaning is a measure's aspect and bin. Counts go by failures, and a timing's sum by the bin -1.
type meaning struct {
	aspect aspect
	bin    int8
}

// meanings spares a division for every sum that is read.
var meanings = func() (all [math.MaxUint8 + 1]meaning) {
	for measure := range all {
		if timing, bin, isTiming := calls.Measure(measure).Timing(); isTiming {
			all[measure].aspect = total + aspect((timing-calls.Total)/(calls.Gap-calls.Total))
			all[measure].bin = int8(bin)
		}
	}
	return all
}()

func (a aspect) timed() bool { return a == total || a == gap || a == own }

// tally sums some slots of a row.
type tally struct {
	// slots counts those that the layer heard, with calls or without.
	slots                                                   float64
	requests, errors, refused, timedOut, retries, inherited float64
	// timed counts the durations of each timed aspect, and micros sums them.
	timed, micros [own + 1]float64
}

func (t *tally) add(other *tally) {
	t.slots += other.slots
	t.requests += other.requests
	t.errors += other.errors
	t.refused += other.refused
	t.timedOut += other.timedOut
	t.retries += other.retries
	t.inherited += other.inherited
	for a := total; a <= own; a++ {
		t.timed[a] += other.timed[a]
		t.micros[a] += other.micros[a]
	}
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func (t *tally) errorRate() float64 { return min(ratio(t.errors, t.requests), 1) }

// rate is in requests for each slot.
func (t *tally) rate() float64 { return ratio(t.requests, t.slots) }

func (t *tally) mean(a aspect) time.Duration {
	return time.Duration(ratio(t.micros[a], t.timed[a]) * float64(time.Microsecond))
}

// point is a slot in which a row had calls. Its tally also counts the empty slots before it.
type point struct {
	slot calls.Slot
	tally
	// failing is set in an episode of failures. Those are often quick, so their times say nothing of what is normal.
	failing bool
}

// cell is how many of a point's calls fell in a bin. Higher bins are worse.
type cell struct {
	point, bin int32
	n          float64
}

// series is a row's pulse, read for judging. Its memory serves one row after another.
type series struct {
	*Row
	frame  *Frame
	heard  timeline
	points []point
	// examined is the first point of the examined time.
	examined int
	// before and since sum the points up to that one, and the others.
	before, since tally
	// cells holds the histograms of each aspect, in the order of the points.
	cells [steps + 1][]cell
}

func (s *series) read(row *Row, heard timeline) {
	s.Row = row
	s.heard = heard
	s.points = s.points[:0]
	s.examined = 0
	for a := range s.cells {
		s.cells[a] = s.cells[a][:0]
	}
	// A normal time that was given may lie after the examined one, and is read first all the same.
	late := s.frame.Normal.From > s.frame.Examined.From
	if late {
		s.readSlots(func(slot calls.Slot) bool { return s.frame.Normal.Contains(slot) && !s.frame.Examined.Contains(slot) })
	}
	s.readSlots(func(slot calls.Slot) bool {
		return s.frame.Examined.Contains(slot) || !late && s.frame.Normal.Contains(slot) && slot < s.frame.Examined.From
	})
	s.before = s.sum(0, s.examined)
	s.since = s.sum(s.examined, len(s.points))
}

func (s *series) readSlots(wanted func(calls.Slot) bool) {
	next := -1
	for slot, beat := range s.Pulse.All() {
		if !wanted(slot) {
			continue
		}
		if next < 0 {
			next = s.heard.before(slot)
		}
		s.points = append(s.points, point{})
		p := &s.points[len(s.points)-1]
		p.slot = slot
		for ; next < len(s.heard) && s.heard[next] <= slot; next++ {
			p.slots++
		}
		s.readBeat(p, beat)
		if !s.frame.Examined.Contains(slot) {
			s.examined = len(s.points)
		}
	}
}

func (s *series) readBeat(p *point, beat calls.Beat) {
	at := int32(len(s.points) - 1)
	for measure, count := range beat.All() {
		n := float64(count)
		switch a, bin := meanings[measure].aspect, meanings[measure].bin; {
		case a == failures:
			p.count(measure, n)
		case bin >= 0:
			s.cells[a] = append(s.cells[a], cell{at, int32(bin), n})
			if a.timed() {
				p.timed[a] += n
			}
		case a.timed():
			p.micros[a] = n
		}
	}
	p.requests = max(p.requests, p.errors)
}

func (t *tally) count(measure calls.Measure, n float64) {
	switch measure {
	case calls.Requests:
		t.requests = n
	case calls.Errors:
		t.errors = n
	case calls.Refused:
		t.refused = n
	case calls.TimedOut:
		t.timedOut = n
	case calls.Retries:
		t.retries = n
	case calls.Inherited:
		t.inherited = n
	default:
	}
}

func (s *series) all() *tally {
	all := s.before
	all.add(&s.since)
	return &all
}

// sum adds up the points in [from, to).
func (s *series) sum(from, to int) (t tally) {
	for i := from; i < to; i++ {
		t.add(&s.points[i].tally)
	}
	return t
}
