package tracetest

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// SpansPerTrace is the size of a Fleet's traces: a root, four calls with both their spans, and a query.
const SpansPerTrace = 2 + 2*CallsPerTrace

// CallsPerTrace is how many of a trace's calls have both their spans.
const CallsPerTrace = 4

// Fleet makes traces among some services, and knows their true edges.
type Fleet struct {
	// Truth counts the calls of the traces so far, by "caller>callee".
	Truth map[string]uint64
	// Unpaired gives each server's span a parent that never comes, so that no call finds its other side.
	Unpaired bool

	services int
	random   *rand.Rand
}

// NewFleet returns a fleet in which each service calls three others and a database.
func NewFleet(seed uint64, services int) *Fleet {
	return &Fleet{Truth: map[string]uint64{}, services: services, random: rand.New(rand.NewPCG(seed, 0))}
}

// Trace returns the spans of one request, which start within a second.
func (f *Fleet) Trace(at time.Duration) []Span {
	trace := f.random.Uint64()
	service := f.random.IntN(f.services)
	var spans []Span
	add := func(parent uint64, kind traces.Kind, name string, attributes ...string) uint64 {
		spans = append(spans, Span{
			Trace: trace, ID: f.random.Uint64(), Parent: parent, Service: fmt.Sprint("service-", service), Name: name, Kind: kind, Attributes: attributes,
			At: at + time.Duration(len(spans))*50*time.Millisecond, Duration: time.Duration(f.random.ExpFloat64() * 2e7), Failed: f.random.IntN(200) == 0,
		})
		return spans[len(spans)-1].ID
	}
	serve := func(parent uint64) uint64 {
		route := fmt.Sprintf("/v1/items%d/{id}", f.random.IntN(4))
		return add(parent, traces.Server, "GET "+route, "http.request.method", "GET", "http.route", route, "http.response.status_code", "200",
			"url.path", fmt.Sprint("/v1/items/", f.random.IntN(1e6)), "url.scheme", "http")
	}
	server := serve(0)
	for range CallsPerTrace {
		callee := (service + 1 + f.random.IntN(3)) % f.services
		host := fmt.Sprint("service-", callee)
		f.Truth[fmt.Sprintf("service-%d>%s", service, host)]++
		client := add(server, traces.Client, "GET", "http.request.method", "GET", "server.address", host+".svc", "http.response.status_code", "200",
			"url.full", fmt.Sprint("http://", host, ".svc/v1/items/", f.random.IntN(1e6)))
		if f.Unpaired {
			client++
		}
		service = callee
		server = serve(client)
	}
	add(server, traces.Client, "SELECT items", "db.system.name", "postgresql", "db.namespace", "items", "server.address", fmt.Sprint("db-", service%10),
		"db.query.text", "SELECT * FROM items WHERE id = $1")
	f.Truth[fmt.Sprintf("service-%d>db-%d", service, service%10)]++
	return spans
}
