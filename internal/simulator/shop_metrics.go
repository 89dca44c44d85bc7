package simulator

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"
)

// countersAge is how long before the deploy the mesh began to count.
const countersAge = 30 * 24 * time.Hour

var responseCodes = [outcomes]int{success: 200, failure: 500}

// countersAt returns the requests so far, for each meshed route in turn.
func (s *Shop) countersAt(at time.Time) []byOutcome[uint64] {
	spent := make([]float64, s.conditions())
	for from := s.deploy.Add(-countersAge); from.Before(at); {
		to := s.conditionEnds(from, at)
		spent[s.conditionAt(from)] += peakSeconds(from.Unix(), to.Unix())
		from = to
	}
	rates := s.rates()
	counters := make([]byOutcome[uint64], len(rates[0]))
	for route := range counters {
		for outcome := range outcomes {
			for bucket := range counters[route][outcome] {
				var requests float64
				for c, seconds := range spent {
					requests += seconds * rates[c][route][outcome][bucket]
				}
				counters[route][outcome][bucket] = uint64(requests)
			}
		}
	}
	return counters
}

// occurs reports whether a meshed route has such requests in any condition. Only then does it have their series.
func (s *Shop) occurs(route, outcome int) bool {
	return slices.ContainsFunc(s.rates(), func(rates meshRates) bool { return slices.Max(rates[route][outcome][:]) > 0 })
}

func sumOf(buckets []uint64) (sum uint64) {
	for _, n := range buckets {
		sum += n
	}
	return sum
}

// WriteMetrics writes one scrape of the mesh, as Istio's metrics in the Prometheus text format. Both ends report.
func (s *Shop) WriteMetrics(w io.Writer, at time.Time) error {
	out := bufio.NewWriter(w)
	stamp := at.UnixMilli()
	counters := s.countersAt(at)
	eachSeries := func(write func(labels string, buckets []uint64)) {
		const labels = `source_workload=%q,source_workload_namespace="shop",destination_workload=%q,` +
			`destination_workload_namespace="shop",request_protocol="http",response_code="%d",response_flags="-"`
		for i, r := range s.meshed() {
			for outcome, code := range responseCodes {
				if s.occurs(i, outcome) {
					write(fmt.Sprintf(labels, r.path[0].name, r.callee().name, code), counters[i][outcome][:])
				}
			}
		}
	}
	fmt.Fprintln(out, "# TYPE istio_requests_total counter")
	eachSeries(func(labels string, buckets []uint64) {
		for _, reporter := range []string{"source", "destination"} {
			fmt.Fprintf(out, "istio_requests_total{reporter=%q,%s} %d %d\n", reporter, labels, sumOf(buckets), stamp)
		}
	})
	fmt.Fprintln(out, "# TYPE istio_request_duration_milliseconds histogram")
	eachSeries(func(labels string, buckets []uint64) {
		const line = "istio_request_duration_milliseconds_bucket{reporter=\"destination\",%s,le=\"%v\"} %d %d\n"
		for i, bound := range bucketBounds {
			fmt.Fprintf(out, line, labels, bound, sumOf(buckets[:i+1]), stamp)
		}
		fmt.Fprintf(out, line, labels, "+Inf", sumOf(buckets), stamp)
	})
	return out.Flush()
}

// MetricsTruth returns the requests between a scrape at one time and a scrape at another.
func (s *Shop) MetricsTruth(from, to time.Time) CallTruth {
	truth := CallTruth{}
	before := s.countersAt(from)
	after := s.countersAt(to)
	for i, r := range s.meshed() {
		grown := func(outcome int) uint64 { return sumOf(after[i][outcome][:]) - sumOf(before[i][outcome][:]) }
		if requests := grown(success) + grown(failure); requests > 0 {
			truth.add(r.path[0].name, r.callee().name, requests, grown(failure))
		}
	}
	return truth
}
