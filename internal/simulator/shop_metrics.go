package simulator

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"time"
)

// requestsPerConnection turns the rate of a route's connections into that of its requests.
const requestsPerConnection = 30

// meshed lists the routes between the shop's own services, which Istio's proxies report on.
func (s *Shop) meshed() (routes []*route) {
	for _, r := range s.routes {
		if r.path[0].kind == kindService && r.callee().kind == kindService {
			routes = append(routes, r)
		}
	}
	return routes
}

// requestsBy returns a route's counters: those that succeeded and failed, and those of either that were slow.
func (s *Shop) requestsBy(r *route, at time.Time) (succeeded, failed, slow uint64) {
	// The integral of the rhythm.
	total := func(at time.Time) float64 {
		const day, peak = 24 * 3600, 18 * 3600
		seconds := float64(at.Unix() - s.incident.Unix() + 30*day)
		wave := math.Sin(2*math.Pi*float64((at.Unix()-peak)%day)/day) * day / (2 * math.Pi)
		return max(r.weight*requestsPerConnection*(2*seconds+wave)/3, 0)
	}
	before := min(total(at), total(s.incident))
	since := total(at) - before
	errors := incidentErrors()[r.callee().name]
	if r == s.deployed {
		before = 0
	}
	succeeded = uint64(before) + uint64(since*(1-errors))
	failed = uint64(since * errors)
	if errors > 0 {
		slow = succeeded + failed - uint64(before)
	}
	return succeeded, failed, slow
}

// WriteMetrics writes one scrape of the mesh, as Istio's metrics in the Prometheus text format. Both ends report.
func (s *Shop) WriteMetrics(w io.Writer, at time.Time) error {
	out := bufio.NewWriter(w)
	stamp := at.UnixMilli()
	labels := func(r *route, reporter string) string {
		return fmt.Sprintf(`reporter=%q,source_workload=%q,source_workload_namespace="shop",destination_workload=%q,`+
			`destination_workload_namespace="shop",request_protocol="http"`, reporter, r.path[0].name, r.callee().name)
	}
	fmt.Fprintln(out, "# TYPE istio_requests_total counter")
	for _, r := range s.meshed() {
		succeeded, failed, _ := s.requestsBy(r, at)
		for _, reporter := range []string{"source", "destination"} {
			const line = "istio_requests_total{%s,response_code=\"%d\",response_flags=\"-\"} %d %d\n"
			fmt.Fprintf(out, line, labels(r, reporter), 200, succeeded, stamp)
			if incidentErrors()[r.callee().name] > 0 {
				fmt.Fprintf(out, line, labels(r, reporter), 500, failed, stamp)
			}
		}
	}
	fmt.Fprintln(out, "# TYPE istio_request_duration_milliseconds histogram")
	for _, r := range s.meshed() {
		succeeded, failed, slow := s.requestsBy(r, at)
		const line = "istio_request_duration_milliseconds_bucket{%s,response_code=\"200\",response_flags=\"-\",le=%q} %d %d\n"
		all := succeeded + failed
		for i, count := range []uint64{(all - slow) * 7 / 10, all - slow, all - slow, all, all} {
			fmt.Fprintf(out, line, labels(r, "destination"), []string{"5", "25", "250", "1000", "+Inf"}[i], count, stamp)
		}
	}
	return out.Flush()
}

// MetricsTruth returns the requests between a scrape at one time and a scrape at another.
func (s *Shop) MetricsTruth(from, to time.Time) CallTruth {
	truth := CallTruth{}
	for _, r := range s.meshed() {
		succeededBefore, failedBefore, _ := s.requestsBy(r, from)
		succeeded, failed, _ := s.requestsBy(r, to)
		if requests := succeeded + failed - succeededBefore - failedBefore; requests > 0 {
			truth.add(r.path[0].name, r.callee().name, requests, failed-failedBefore)
		}
	}
	return truth
}
