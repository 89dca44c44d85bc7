//go:build linux

package lab

import (
	"cmp"
	"slices"
	"strings"
)

// Edge is one that the shop has.
type Edge struct {
	Source, Target string
	// Via is the proxy between them, if any.
	Via string
	// Metrics and Spans say whether its caller's instrumentation gives those. The agents see every edge.
	Metrics, Spans bool
	Monitoring     bool
}

// Edges returns the plan.
func Edges() []Edge {
	edges := []Edge{
		{Source: "internet", Target: "frontend", Via: "nginx", Spans: true},
		{Source: "frontend", Target: "stock", Metrics: true, Spans: true},
		{Source: "frontend", Target: "cart", Metrics: true, Spans: true},
		{Source: "frontend", Target: "checkout", Metrics: true, Spans: true},
		{Source: "cart", Target: "redis-server", Spans: true},
		{Source: "stock", Target: "postgresql", Metrics: true, Spans: true},
		{Source: "checkout", Target: "cart", Metrics: true, Spans: true},
		{Source: "checkout", Target: "postgresql", Metrics: true, Spans: true},
		{Source: "checkout", Target: "payments", Via: "haproxy", Metrics: true, Spans: true},
		{Source: "payments", Target: "fraud", Metrics: true, Spans: true},
		{Source: "payments", Target: "api.pay.example", Metrics: true, Spans: true},
		{Source: "report", Target: "postgresql"},
		{Source: "report", Target: "api.mail.example"},
		// The host of Prometheus has no agent.
		{Source: opsAddress, Target: "stock", Monitoring: true},
		{Source: opsAddress, Target: "haproxy", Monitoring: true},
	}
	for _, service := range []string{"frontend", "cart", "checkout", "stock", "payments", "report"} {
		edges = append(edges, Edge{Source: service, Target: "dnsmasq"})
	}
	for _, service := range []string{"frontend", "cart", "checkout", "stock", "payments", "fraud"} {
		// Node's instrumentation counts the requests by which it sends its own telemetry.
		counted := slices.Contains([]string{"frontend", "cart", "checkout", "stock"}, service)
		edges = append(edges, Edge{Source: service, Target: "svcmap", Metrics: counted, Monitoring: true})
	}
	return edges
}

// Dialled returns the only name that a service has where no agent saw it, if it sends no telemetry.
func Dialled(service string) string {
	names := map[string]string{"postgresql": "data.corp.test:5432", "redis-server": "data.corp.test:6379", "svcmap": opsAddress}
	return cmp.Or(names[service], service)
}

// Logged counts the calls in the log of a caller's latest run.
func (l *Lab) Logged(caller, callee string) (calls, failed int) {
	log := l.Programs[caller].Log()
	failed = strings.Count(log, "called "+callee+" failed")
	return failed + strings.Count(log, "called "+callee+" ok"), failed
}
