package diagnosis_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/diagnosis"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	calmFor = 3 * time.Minute
	soon    = 25 * time.Second
)

type (
	shares = map[string]float64
	delays = map[string]time.Duration
)

var incidents = map[string]struct {
	faults
	want []string
	// onlySpans is set if metrics cannot tell the cause.
	onlySpans bool
}{
	"a dead service":       {faults: faults{dead: []string{"stock"}}, want: []string{"stock down [web]"}},
	"a dead database":      {faults: faults{dead: []string{"db"}}, want: []string{"db down [web checkout stock]"}},
	"a dead cache":         {faults: faults{dead: []string{"cache"}}, want: []string{"cache down [web cart checkout]"}},
	"a broken service":     {faults: faults{failing: shares{"stock": 1}}, want: []string{"stock errors [web]"}},
	"a third party":        {faults: faults{failing: shares{"bank": 1}}, want: []string{"bank errors [web checkout pay]"}},
	"a failing service":    {faults: faults{failing: shares{"pay": 0.7}}, want: []string{"pay errors [web checkout]"}},
	"one route":            {faults: faults{failing: shares{"checkout/refund": 1}}, want: []string{"checkout errors [web]"}},
	"the entry service":    {faults: faults{failing: shares{"web": 0.5}}, want: []string{"web errors []"}},
	"slow for one caller":  {faults: faults{slow: delays{"stock>db": 1500 * time.Millisecond}}, want: []string{"db slow [web stock]"}},
	"a slow service":       {faults: faults{slow: delays{"checkout": 400 * time.Millisecond}}, want: []string{"checkout slow [web]"}},
	"a slow network":       {faults: faults{starved: delays{"checkout": 300 * time.Millisecond}}, want: []string{"checkout slow [web]"}},
	"a service is cut off": {faults: faults{dead: []string{"stock>db"}}, want: []string{"db errors [web stock]"}},
	"a new call that often fails": {
		faults: faults{added: map[string]string{"checkout/order": "ads"}, failing: shares{"ads": 0.4}},
		want:   []string{"ads errors [web checkout]"},
	},
	"a new call that takes long": {
		faults: faults{added: map[string]string{"checkout/order": "ads"}, slow: delays{"ads": time.Second}},
		want:   []string{"checkout slow [web]"},
	},
	"a client queues for a dead cache": {
		faults: faults{dead: []string{"cache"}, slow: delays{"cart": 2 * time.Second}},
		want:   []string{"cache down [web cart checkout]"},
	},
	"two apart": {
		faults: faults{dead: []string{"stock"}, slow: delays{"cache": time.Second}},
		want:   []string{"stock down [web]", "cache slow [web cart checkout]"},
	},
	"two on one path": {
		faults: faults{dead: []string{"bank"}, failing: shares{"checkout/refund": 1}}, onlySpans: true,
		want: []string{"bank down [web checkout pay]", "checkout errors [web]"},
	},
}

func TestEachFaultHasItsCauseAndNoOther(t *testing.T) {
	for name, incident := range incidents {
		for seed := range uint64(5) {
			s := newShop(t, seed).run(calmFor+time.Duration(2*seed)*time.Second, faults{}).run(soon, incident.faults)
			report := s.diagnose()
			require.Equal(t, incident.want, verdict(report), "%s, seed %d", name, seed)
			assert.WithinDuration(t, tracetest.Epoch().Add(s.now-soon), report.Causes[0].Since, 10*time.Second, name)
			if !incident.onlySpans {
				report = diagnosis.Diagnose(present(s.now), asMetrics(s.rows()), inTurn)
				assert.Equal(t, incident.want, verdict(report), "%s in metrics, seed %d", name, seed)
			}
		}
	}
}

func TestMetricsThatComeOnceAMinuteNeverNameAWrongCause(t *testing.T) {
	for _, name := range []string{"a dead database", "a third party", "a failing service", "one route", "slow for one caller"} {
		s := newShop(t, 1).run(10*time.Minute, faults{}).run(150*time.Second, incidents[name].faults)
		rows := asMetrics(s.rows())
		var report *diagnosis.Report
		for now := 9 * time.Minute; now <= s.now; now += 10 * time.Second {
			report = diagnosis.Diagnose(present(now), scraped(slices.Clone(rows), 6, now), inTurn)
			require.NotEqual(t, servicemap.Unknown, report.State)
			for _, cause := range report.Causes {
				assert.Equal(t, strings.Fields(incidents[name].want[0])[0], cause.ID, "%s, at %v", name, now)
			}
		}
		assert.Equal(t, incidents[name].want, verdict(report), name)
	}
}

func TestADatabaseIsFoundDeadThoughItsClientsCountNoFailedCall(t *testing.T) {
	judge := func(name string) []string {
		s := newShop(t, 1).run(calmFor, faults{}).run(soon, incidents[name].faults)
		rows := asMetrics(s.rows())
		for i := range rows {
			if rows[i].Callee == node("db") && name == "a dead database" {
				rows[i].Pulse[0] = calls.Pulse(rows[i].Pulse[0]).Within(calls.Slots{To: slotAt(calmFor)})
			}
		}
		return verdict(diagnosis.Diagnose(present(s.now), rows, inTurn))
	}
	assert.Equal(t, incidents["a dead database"].want, judge("a dead database"))
	assert.Equal(t, incidents["a broken service"].want, judge("a broken service"))
}

func TestADatabaseIsFoundDeadFromTheFirstSlotInWhichItsCallsAreMissing(t *testing.T) {
	s := newShop(t, 1).run(calmFor+5*time.Second, faults{rush: 3}).run(9*time.Second, faults{dead: []string{"db"}, rush: 3})
	s.spans = slices.DeleteFunc(s.spans, func(span tracetest.Span) bool { return span.Failed && slices.Contains(span.Attributes, "db") })
	assert.Equal(t, incidents["a dead database"].want, verdict(diagnosis.Diagnose(present(s.now), asMetrics(s.rows()), inTurn)))
}

func TestACallThatHangsWithNoSpanBlamesItsCallee(t *testing.T) {
	for seed := range uint64(5) {
		judge := func(f faults) []string {
			return verdict(newShop(t, seed).run(calmFor+time.Duration(2*seed)*time.Second, faults{}).run(28*time.Second, f).diagnose())
		}
		assert.Equal(t, []string{"cache down [web cart checkout]"}, judge(faults{hung: []string{"cache"}}))
		assert.Equal(t, []string{"cart slow [web checkout]"}, judge(faults{slow: delays{"cart": patience}}), "the call is only late")
		assert.Equal(t, []string{"checkout slow [web]"}, judge(faults{hung: []string{"cart"}}), "three calls are missing")
	}
}

func TestTheTracesOfACallThatHangsAreItsCallers(t *testing.T) {
	cause := newShop(t, 1).run(calmFor, faults{}).run(time.Minute, faults{hung: []string{"cache"}}).diagnose().Causes[0]
	assert.Equal(t, "cart", cause.Witness)
	assert.False(t, cause.Failed)
}

func TestASlightSlownessDoesNotDateTheFaultThatFollowsIt(t *testing.T) {
	s := newShop(t, 1).run(calmFor, faults{}).run(40*time.Second, faults{slow: delays{"cart": 10 * time.Millisecond}})
	began := tracetest.Epoch().Add(s.now)
	report := s.run(soon, incidents["a client queues for a dead cache"].faults).diagnose()
	require.Equal(t, incidents["a client queues for a dead cache"].want, verdict(report))
	assert.Equal(t, began, report.Causes[0].Since)
}

func TestASlightSlownessIsNoCauseBesideAGraveOneNorAfterIt(t *testing.T) {
	judge := func(s *shop) []string {
		return verdict(diagnosis.Diagnose(present(s.now), slices.Concat(asMetrics(s.rows()), s.rows()), inTurn))
	}
	busy := delays{"web": 5 * time.Millisecond, "cache": 8 * time.Millisecond}
	grave := maps.Clone(busy)
	maps.Copy(grave, incidents["slow for one caller"].slow)
	s := newShop(t, 1).run(calmFor, faults{})
	assert.Equal(t, incidents["slow for one caller"].want, judge(s.run(time.Minute, faults{slow: grave})))
	assert.Equal(t, []string{servicemap.Normal}, judge(s.run(time.Minute, faults{slow: busy})))
}

func TestAFaultThatHasEndedHidesNoOtherAndIsNamedOnlyForItsTime(t *testing.T) {
	s := newShop(t, 1).run(time.Minute, faults{})
	for _, name := range []string{"a dead service", "a dead database", "slow for one caller", "a dead service", "one route"} {
		assert.Equal(t, incidents[name].want, verdict(s.run(50*time.Second, incidents[name].faults).diagnose()), name)
		assert.Equal(t, []string{servicemap.Normal}, verdict(s.run(50*time.Second, faults{}).diagnose()), name)
	}
	past := diagnosis.Frame{Examined: calls.Slots{From: slotAt(time.Minute), To: slotAt(150 * time.Second)}}
	past.Normal = calls.Slots{To: past.Examined.From}.Last(time.Hour)
	report := diagnosis.Diagnose(past, s.rows(), inTurn)
	require.Equal(t, incidents["a dead service"].want, verdict(report))
	assert.False(t, report.Causes[0].Ongoing)
}

func TestAFaultThatHasEndedDoesNotComeBackWithTheNext(t *testing.T) {
	s := newShop(t, 1).run(time.Minute, faults{}).run(50*time.Second, incidents["a dead database"].faults).run(30*time.Second, faults{})
	s.run(10*time.Second, faults{dead: []string{"cart"}})
	for range 8 {
		rows := asMetrics(s.run(5*time.Second, faults{dead: []string{"cart"}}).rows())
		assert.Equal(t, []string{"cart down [web checkout]"}, verdict(diagnosis.Diagnose(present(s.now), rows, inTurn)), s.now)
	}
}

func TestARareRouteThatFailsAgainIsANewFault(t *testing.T) {
	s := newShop(t, 1).run(calmFor, faults{}).run(40*time.Second, incidents["a dead database"].faults).run(100*time.Second, faults{})
	again := tracetest.Epoch().Add(s.now)
	report := diagnosis.Diagnose(present(s.now+time.Minute), asMetrics(s.run(time.Minute, incidents["one route"].faults).rows()), inTurn)
	require.Equal(t, incidents["one route"].want, verdict(report))
	assert.Equal(t, again, report.Causes[0].Since)
}

func TestARouteThatFailsIsNotItsCallersFaultThoughTheirEdgeHidesIt(t *testing.T) {
	s := newShop(t, 1).run(calmFor, faults{failing: shares{"checkout/order": 0.4}})
	s.run(time.Minute, faults{failing: shares{"checkout/order": 0.4, "checkout/refund": 1}})
	assert.Equal(t, incidents["one route"].want, verdict(s.diagnose()))
	assert.Equal(t, incidents["one route"].want, verdict(diagnosis.Diagnose(present(s.now), asMetrics(s.rows()), inTurn)))
}

func TestACauseSaysWhereAndHowMuch(t *testing.T) {
	retried := newShop(t, 1).run(calmFor, faults{}).run(time.Minute, faults{failing: shares{"pay": 0.7}}).diagnose().Causes[0]
	require.Len(t, retried.Retries, 1)
	assert.InDelta(t, 1+0.7+0.7*0.7, retried.Retries[0].Factor, 0.2)

	route := newShop(t, 1).run(calmFor, faults{}).run(time.Minute, incidents["one route"].faults).diagnose().Causes[0]
	assert.Equal(t, []string{"/refund"}, route.Endpoints)
	assert.Equal(t, "100% of its requests to /refund fail; normally none fail.", route.Summary)
}

func TestCalmIsNormal(t *testing.T) {
	for seed := range uint64(10) {
		usual := faults{failing: shares{"pay": 0.02, "stock": 0.1}}
		s := newShop(t, seed).run(calmFor, usual)
		usual.rush = 5
		usual.added = map[string]string{"cart/items": "ads"}
		usual.slow = delays{"db": 5 * time.Millisecond}
		assert.Equal(t, []string{servicemap.Normal}, verdict(s.run(time.Minute, usual).diagnose()), "a rush")
		usual.rush = 1
		assert.Equal(t, []string{servicemap.Normal}, verdict(s.run(time.Minute, usual).diagnose()), "its end")
		s.run(2*time.Second, faults{slow: delays{"db": time.Second}})
		assert.Equal(t, []string{servicemap.Normal}, verdict(s.run(5*time.Second, usual).diagnose()), "a stall")
	}
}

func TestABurstOnABusyMachineIsNoIncident(t *testing.T) {
	busy := faults{slow: delays{"db": 6 * time.Millisecond}}
	s := newShop(t, 1).run(calmFor, faults{}).run(time.Minute, busy)
	s.run(time.Second, faults{slow: delays{"db": 150 * time.Millisecond}, rush: 20})
	for range 4 {
		assert.Equal(t, []string{servicemap.Normal}, verdict(s.run(10*time.Second, busy).diagnose()))
	}
}

func TestALongFaultDoesNotBecomeNormal(t *testing.T) {
	s := newShop(t, 1).run(calmFor, faults{}).run(16*time.Minute, incidents["slow for one caller"].faults)
	assert.Equal(t, incidents["slow for one caller"].want, verdict(s.diagnose()))
}

func TestAFaultFromTheFirstRecordOnIsFound(t *testing.T) {
	assert.Equal(t, incidents["a dead service"].want, verdict(newShop(t, 1).run(time.Minute, incidents["a dead service"].faults).diagnose()))
}

func TestMissingDataIsNotNormal(t *testing.T) {
	unknown := []string{servicemap.Unknown}
	assert.Equal(t, unknown, verdict(diagnosis.Diagnose(present(0), nil, inTurn)))
	assert.Equal(t, unknown, verdict(newShop(t, 1).run(5*time.Second, faults{}).diagnose()), "no past")
	s := newShop(t, 1).run(calmFor, faults{})
	assert.Equal(t, unknown, verdict(diagnosis.Diagnose(present(s.now+2*time.Minute), s.rows(), inTurn)), "all is silent")
	past := diagnosis.Frame{Examined: calls.Slots{From: slotAt(2 * time.Minute), To: slotAt(time.Hour)}, Normal: calls.Slots{To: slotAt(2 * time.Minute)}}
	assert.Equal(t, unknown, verdict(diagnosis.Diagnose(past, s.rows(), inTurn)), "most of a range is")
	assert.Equal(t, unknown, verdict(s.run(calmFor, faults{silent: []string{"web", "checkout", "cart"}}).diagnose()), "most is")

	report := newShop(t, 1).run(calmFor, faults{}).run(calmFor, faults{silent: []string{"cart"}}).diagnose()
	assert.Equal(t, servicemap.Normal, report.State, "its callers are answered")
	assert.Equal(t, "cart", report.Suspects[0].ID)
}

func TestACallersSpansAloneDoNotYetBlameItsCallee(t *testing.T) {
	late := faults{dead: []string{"stock>db"}, silent: []string{"stock"}, rush: 5}
	s := newShop(t, 1).run(calmFor, faults{}).run(15*time.Second, late)
	assert.Empty(t, s.diagnose().Causes)
}

func node(name string) topology.Endpoint { return calls.Node(topology.Service, name) }

func TestConnectionsShowADeathAndNotARollingDeploy(t *testing.T) {
	judge := func(answered, refused uint64) []string {
		row := edgeRow(calls.Network, node("web"), node("api"), stretch{0, calmFor, 1, 0}, stretch{calmFor, calmFor + soon, answered, refused})
		frame := present(calmFor + soon)
		frame.Connected = slotAt(calmFor + soon)
		return verdict(diagnosis.Diagnose(frame, []diagnosis.Row{row}, inTurn))
	}
	assert.Equal(t, []string{"api down [web]"}, judge(0, 40))
	assert.Equal(t, []string{"api down [web]"}, judge(0, 1))
	assert.Equal(t, []string{servicemap.Normal}, judge(1, 40))
}

func TestAConsumerThatStopsIsACauseWhileMessagesCome(t *testing.T) {
	queue := calls.Node(topology.Queue, "orders")
	judge := func(producedUntil time.Duration) []string {
		return verdict(diagnosis.Diagnose(present(2*calmFor), []diagnosis.Row{
			edgeRow(calls.Trace, node("web"), node("api"), stretch{0, 2 * calmFor, 20, 0}),
			edgeRow(calls.Trace, node("api"), queue, stretch{0, producedUntil, 20, 0}),
			edgeRow(calls.Trace, queue, node("mailer"), stretch{0, calmFor, 20, 0}),
		}, inTurn))
	}
	assert.Equal(t, []string{"mailer traffic []"}, judge(2*calmFor))
	assert.NotContains(t, judge(calmFor), "mailer traffic []")
}

func TestAnyRowsGiveAReportThatHoldsTogether(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		var layers [calls.Layers]diagnosis.Observers
		for range rapid.IntRange(0, 12).Draw(t, "rows") {
			change := slotAt(0) + calls.Slot(rapid.IntRange(0, 40).Draw(t, "change"))
			errors := rapid.Uint64Range(0, 12).Draw(t, "errors")
			took := time.Duration(rapid.Int64Range(0, 1e10).Draw(t, "took"))
			slots := calls.Slots{From: slotAt(0), To: slotAt(0) + calls.Slot(rapid.IntRange(0, 40).Draw(t, "slots"))}
			pulse := calls.WritePulse(slots, func(slot calls.Slot, sums *calls.Sums) {
				sums.Add(calls.Requests, 10)
				sums.Add(calls.Errors, errors*topology.Bit(slot >= change))
				for _, timing := range []calls.Timing{calls.Total, calls.Total, calls.Gap, calls.Own} {
					sums.Time(timing, took*time.Duration(topology.Bit(slot >= change)))
				}
			})
			key := calls.Key{Caller: node(names.Draw(t, "caller")), Callee: node(names.Draw(t, "callee"))}
			if key.Caller == key.Callee {
				key.Side = calls.Served
			}
			layers[rapid.IntRange(0, 2).Draw(t, "layer")].Add(key, "", calls.Pulses{pulse})
		}
		var rows []diagnosis.Row
		for layer := range layers {
			rows = append(rows, layers[layer].Rows(calls.Layer(layer))...)
		}
		report := diagnosis.Diagnose(present(400*time.Second), rows, inTurn)
		assert.Equal(t, report, diagnosis.Diagnose(present(400*time.Second), rows, inTurn))
		assert.Equal(t, report.State == servicemap.Incident, len(report.Causes) > 0)
		seen := map[string]bool{}
		for _, cause := range append(report.Causes, report.Suspects...) {
			assert.False(t, seen[cause.ID])
			assert.NotRegexp(t, "NaN|Inf", cause.Summary)
			seen[cause.ID] = true
		}
	})
}

func TestACallThatFailsByChanceBesideAFaultIsNoCause(t *testing.T) {
	s := newShop(t, 1).run(4*calmFor, faults{}).run(soon, faults{failing: shares{"pay": 1}})
	for at := time.Duration(0); at < s.now; at += 10 * time.Second {
		s.add(tracetest.Span{
			Trace: s.random.Uint64(), ID: 1, Service: "checkout", Kind: traces.Client, At: at, Duration: time.Millisecond,
			Attributes: []string{"peer.service", "audit"}, Failed: at+10*time.Second >= s.now,
		})
	}
	assert.Equal(t, []string{"pay errors [web checkout]"}, verdict(s.diagnose()))
}
