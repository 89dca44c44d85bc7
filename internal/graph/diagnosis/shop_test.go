package diagnosis_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/diagnosis"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
)

// routes gives what each route calls, in order. A callee with no route sends no spans.
var routes = map[string][]string{
	"web/browse": {"stock/level"}, "web/buy": {"checkout/order"}, "web/return": {"checkout/refund"},
	"stock/level": {"db"}, "cart/items": {"cache"}, "checkout/refund": {"db"}, "pay/charge": {"bank"},
	"checkout/order": {"cart/items", "db", "pay/charge"},
}

// faults is what is wrong for a while. Keys are services, routes, or edges as "caller>callee".
type faults struct {
	dead, silent []string
	// hung callees never answer, and their clients never give up. A request that waits for one ends with its caller's patience.
	hung    []string
	failing map[string]float64
	slow    map[string]time.Duration
	// starved gives a delay on every edge of a service.
	starved map[string]time.Duration
	// added gives a route one more call.
	added map[string]string
	// rush multiplies the visitors.
	rush int
}

const patience = 20 * time.Second

// shop writes the spans that real services would.
type shop struct {
	t      require.TestingT
	random *rand.Rand
	now    time.Duration
	spans  []tracetest.Span
	faults
}

func newShop(t require.TestingT, seed uint64) *shop {
	return &shop{t: t, random: rand.New(rand.NewPCG(seed, 0))}
}

func (s *shop) run(length time.Duration, f faults) *shop {
	s.faults = f
	for end := s.now + length; s.now < end; s.now += time.Second {
		for range max(f.rush, 1) {
			for _, page := range []string{"web/browse", "web/buy", "web/buy", "web/return"} {
				if page != "web/return" || s.random.IntN(2) == 0 {
					s.serve(s.random.Uint64(), 0, page, s.now+time.Duration(s.random.Int64N(int64(time.Second))))
				}
			}
		}
	}
	return s
}

func (s *shop) work() time.Duration {
	return time.Duration(2e6 * math.Exp(s.random.NormFloat64()/2))
}

func serviceOf(route string) string {
	service, _, _ := strings.Cut(route, "/")
	return service
}

func (s *shop) add(span tracetest.Span) {
	if !slices.Contains(s.silent, span.Service) {
		s.spans = append(s.spans, span)
	}
}

func (s *shop) serve(trace, parent uint64, route string, at time.Duration) (took time.Duration, failed bool) {
	service := serviceOf(route)
	id := s.random.Uint64()
	took = s.work() + s.slow[service] + s.slow[route]
	failed = s.random.Float64() < s.failing[service]+s.failing[route]
	for _, callee := range strings.Fields(strings.Join(routes[route], " ") + " " + s.added[route]) {
		if slices.Contains(s.hung, serviceOf(callee)) {
			took += patience
			break
		}
		tries := 1
		if callee == "pay/charge" {
			tries = 3
		}
		for try := 0; try < tries && (try == 0) != failed; try++ {
			var waited time.Duration
			waited, failed = s.call(trace, id, service, callee, at+took)
			took += waited
		}
	}
	if routes[route] != nil {
		s.add(tracetest.Span{
			Trace: trace, ID: id, Parent: parent, Service: service, Name: route[len(service):], Kind: traces.Server, At: at, Duration: took, Failed: failed,
		})
	}
	return took, failed
}

func (s *shop) call(trace, parent uint64, caller, route string, at time.Duration) (took time.Duration, failed bool) {
	callee := serviceOf(route)
	edge := caller + ">" + callee
	span := tracetest.Span{
		Trace: trace, ID: s.random.Uint64(), Parent: parent, Service: caller, Kind: traces.Client, At: at, Attributes: []string{"peer.service", callee},
	}
	if slices.Contains(s.dead, callee) || slices.Contains(s.dead, edge) {
		span.Attributes = append(span.Attributes, "error.type", "ECONNREFUSED")
		failed = true
	} else {
		took, failed = s.serve(trace, span.ID, route, at)
	}
	span.Duration = took + s.work()/2 + s.slow[edge] + s.starved[caller] + s.starved[callee]
	span.Failed = failed
	s.add(span)
	return span.Duration, failed
}

func (s *shop) rows() []diagnosis.Row {
	var decoder decode.Decoder
	ended := slices.DeleteFunc(slices.Clone(s.spans), func(span tracetest.Span) bool { return span.At+span.Duration > s.now+time.Second })
	require.NoError(s.t, decoder.Message("shop", false, tracetest.Request(ended...)))
	merge, err := traces.NewMerge([][]byte{new(traces.Encoder).Encode(&decoder.Shapes, decoder.Spans)})
	require.NoError(s.t, err)
	named := func(end topology.Endpoint) topology.Endpoint {
		return calls.Node(topology.Service, calls.ParseMention(end.Name()).Name)
	}
	var observers diagnosis.Observers
	for _, change := range merge.Finish(0).Changes {
		totals := traces.Totals{Calls: calls.Table{}}
		totals.Apply(change)
		for key, stats := range totals.Calls {
			key.Caller = named(key.Caller)
			key.Callee = named(key.Callee)
			observers.Add(key, "", calls.Pulses{stats.Pulse})
			for _, endpoint := range stats.Endpoints {
				if key.Side == calls.Served {
					observers.Add(key, endpoint.Name, calls.Pulses{endpoint.Pulse})
				}
			}
		}
	}
	return observers.Rows(calls.Trace)
}

// asMetrics keeps of the spans' rows what counters of servers and clients would show.
func asMetrics(rows []diagnosis.Row) []diagnosis.Row {
	for i := range rows {
		var kept calls.Events
		for slot, beat := range rows[i].Pulse.All() {
			for measure, n := range beat.All() {
				if timing, _, _ := measure.Timing(); measure <= calls.TimedOut || timing == calls.Total {
					kept.Add(slot, measure, n)
				}
			}
		}
		rows[i].Layer = calls.IPC
		rows[i].Pulse = calls.Pulses{kept.Pulse()}
	}
	return rows
}

// scraped moves the sums of each row to the samples of the service that reports it, which come every so many slots.
func scraped(rows []diagnosis.Row, every calls.Slot, until time.Duration) []diagnosis.Row {
	for i := range rows {
		offset := calls.Slot(len(cmp.Or(rows[i].Caller, rows[i].Callee)))
		var moved calls.Events
		for slot, beat := range rows[i].Pulse.All() {
			for measure, n := range beat.All() {
				moved.Add(slot+every-1-(slot+offset)%every, measure, n)
			}
		}
		rows[i].Pulse = calls.Pulses{moved.Pulse().Within(calls.Slots{To: slotAt(until)})}
	}
	return rows
}

func slotAt(at time.Duration) calls.Slot { return calls.SlotAt(tracetest.Epoch().Add(at).Unix()) }

func present(now time.Duration) diagnosis.Frame {
	examined := calls.Slots{To: slotAt(now) + 1}.Last(5 * time.Minute)
	return diagnosis.Frame{Examined: examined, Normal: calls.Slots{To: examined.From}.Last(15 * time.Minute), Live: true, Now: slotAt(now)}
}

func inTurn(n int, work func(int)) {
	for i := range n {
		work(i)
	}
}

func (s *shop) diagnose() *diagnosis.Report {
	return diagnosis.Diagnose(present(s.now), s.rows(), inTurn)
}

// verdict is the state, or else each cause as "id sign [explains]".
func verdict(report *diagnosis.Report) (lines []string) {
	for _, cause := range report.Causes {
		lines = append(lines, fmt.Sprint(cause.ID, " ", cause.Sign, " ", cause.Explains))
	}
	if len(lines) == 0 {
		return []string{report.State}
	}
	return lines
}

// edgeRow has the same counts in each slot of a stretch, and no others.
func edgeRow(layer calls.Layer, caller, callee topology.Endpoint, stretches ...stretch) diagnosis.Row {
	var slots calls.Events
	for _, s := range stretches {
		for slot := slotAt(s.from); slot < slotAt(s.to); slot++ {
			slots.Add(slot, calls.Requests, s.answered+s.refused)
			slots.Add(slot, calls.Errors, s.refused)
			slots.Add(slot, calls.Refused, s.refused)
		}
	}
	var observers diagnosis.Observers
	observers.Add(calls.Key{Caller: caller, Callee: callee}, "", calls.Pulses{slots.Pulse()})
	return observers.Rows(layer)[0]
}

type stretch struct {
	from, to          time.Duration
	answered, refused uint64
}
