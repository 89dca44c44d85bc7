package traces

import (
	"math/bits"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// rows is where a call or a request counts, and the bindings that it shows.
type rows struct {
	stats    *calls.Stats
	bound    [2]*calls.Stats
	endpoint string
	// samples wait to be summed row by row. Traces come in no order, so summing each at once would miss the cache for
	// every slot and bin. Those that fill their memory move to full, which spares copying them.
	samples []sample
	full    [][]sample
}

func (r *rows) add(taken sample) {
	const fewest, most = 2, 256
	if len(r.samples) == cap(r.samples) {
		if len(r.samples) > 0 {
			r.full = append(r.full, r.samples)
		}
		r.samples = make([]sample, 0, min(max(2*cap(r.samples), fewest), most))
	}
	r.samples = append(r.samples, taken)
}

// sample is one call or request. Its times are in microseconds.
type sample struct {
	// part is a call's gap or a request's own time, or none.
	total, part int64
	steps       uint32
	// marks holds the counts that it adds to, besides the requests.
	marks measures
	// slot counts from the window's start.
	slot uint8
}

// measures has a bit for each count.
type measures uint16

func only(measure calls.Measure, set bool) measures { return measures(topology.Bit(set)) << measure }

func sampleOf(span *Span) sample {
	return sample{total: span.Duration, part: none, slot: uint8(calls.SlotAt(span.Start/1e6) % calls.SlotsPerWindow)}
}

func micros(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

// sum adds the samples to the stats. Only a service's own endpoints keep their timings.
func (r *rows) sum(recorder *calls.WindowRecorder, w topology.Window, part calls.Timing) {
	for _, samples := range r.full {
		r.record(recorder, samples, part)
	}
	r.record(recorder, r.samples, part)
	pulse := recorder.Pulse(calls.FirstSlot(w))
	r.stats.AddPulse(pulse)
	switch {
	case r.endpoint == "":
	case part == calls.Own:
		r.stats.AddEndpointPulse(r.endpoint, pulse)
	default:
		r.stats.AddEndpointPulse(r.endpoint, pulse.Counts())
	}
}

func (r *rows) record(recorder *calls.WindowRecorder, samples []sample, part calls.Timing) {
	for _, binding := range r.bound {
		if binding != nil {
			binding.Requests += uint64(len(samples))
		}
	}
	for _, taken := range samples {
		r.stats.Latency.Add(micros(taken.total))
		sums := recorder.At(int(taken.slot))
		sums.Add(calls.Requests, 1)
		sums.Time(calls.Total, micros(taken.total))
		if taken.part != none {
			sums.Time(part, micros(taken.part))
		}
		if part == calls.Own {
			sums.Step(uint64(taken.steps))
		}
		for marks := uint16(taken.marks); marks != 0; marks &= marks - 1 {
			sums.Add(calls.Measure(bits.TrailingZeros16(marks)), 1)
		}
	}
}
