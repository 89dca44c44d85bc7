package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// requests is calls that were traced in one minute.
type requests struct {
	at                    int
	caller, callee, route string
	n, failed             int
	took                  time.Duration
}

func (s *server) trace(all ...requests) {
	s.t.Helper()
	var spans []string
	for _, r := range all {
		for i := range r.n {
			s.traced++
			tags := fmt.Sprintf(`"http.route":%q,"http.method":"GET"`, r.route)
			if i < r.failed {
				tags += `,"error":"true"`
			}
			span := fmt.Sprintf(`{"traceId":"%016x","timestamp":%d,"duration":%d,"tags":{%s},`, s.traced, minute(r.at).UnixMicro(), r.took.Microseconds(), tags)
			spans = append(spans, span+fmt.Sprintf(`"id":"0000000000000001","kind":"CLIENT","localEndpoint":{"serviceName":%q}}`, r.caller),
				span+fmt.Sprintf(`"id":"0000000000000002","parentId":"0000000000000001","kind":"SERVER","localEndpoint":{"serviceName":%q}}`, r.callee))
		}
	}
	s.sendSpans(spans)
}

// sendSpans takes Zipkin's.
func (s *server) sendSpans(spans []string) {
	s.t.Helper()
	into := s.pipeline.Source
	text := "[" + strings.Join(spans, ",") + "]"
	batch := into.Begin(summing.Rules{Feed: "files"})
	require.NoError(s.t, batch.Others.Read("spans", into.Layers.Recognise([]byte(text)), strings.NewReader(text), s.t.Context().Err))
	require.NoError(s.t, batch.Commit(s.t.Context(), source.Claims{}))
	require.NoError(s.t, s.pipeline.Settle(s.t.Context()))
}

// verdict compares the five minutes from one with those from another, and spells the outcome with its edges.
func (s *server) verdict(before, after int, rules, more string) string {
	s.t.Helper()
	verdict := get[servicemap.CheckedDiff](s, fmt.Sprintf("/v1/diff?before_from=%d&before_to=%d&from=%d&to=%d&fail_on=%s&%s",
		minute(before).Unix(), minute(before+5).Unix(), minute(after).Unix(), minute(after+5).Unix(), url.QueryEscape(rules), more)).Verdict
	spelled := verdict.Outcome
	for _, failure := range verdict.Failures {
		spelled += " " + failure.Source + ">" + failure.Target
	}
	return spelled
}

func TestAVerdictOnEdges(t *testing.T) {
	s := serve(t, inventory, api.Limits{})
	s.ingest("files", call(0, web, cart, 100)+call(0, cart, db, 10)+call(0, payA, db, 10)+call(0, dots, mail, 1)+
		call(5, web, cart, 100)+call(5, web, db, 10)+call(5, payA, db, 50)+call(5, dots, mail, 1))
	assert.Equal(t, "failed web>db", s.verdict(0, 5, "added", "limit=1"), "all pages are judged")
	assert.Equal(t, "failed shop/cart>db pay>db", s.verdict(0, 5, " Removed, CHANGED", ""))
	assert.Equal(t, "passed", s.verdict(0, 5, "removed,changed", "service=web"))
	assert.Equal(t, "inconclusive", s.verdict(0, 5, "added", "service=idle"), "nothing was seen of it")
	assert.Equal(t, "inconclusive", s.verdict(0, 10, "removed", ""), "the later range has no data")
	assert.Equal(t, "inconclusive", s.verdict(-5, 0, "added", ""), "the earlier range has none")
	assert.Equal(t, "inconclusive", s.verdict(0, 5, "error-rate=1%", ""), "flow logs show no errors")
	assert.Nil(t, get[servicemap.CheckedDiff](s, "/v1/diff").Verdict)

	for parameters, want := range map[string]string{
		"fail_on=new": "is not one of added", "fail_on=added,": "is not one of", "fail_on=error-rate=5": "percentage", "fail_on=p99=500": "with its unit",
		"fail_on=p99=5%25": "with its unit", "fail_on=p99-rise=NaN%25": "with its unit", "service=wbe": "not in the inventory",
	} {
		status, body := s.request("/v1/diff?" + parameters)
		assert.NotEqual(t, http.StatusOK, status, parameters)
		assert.Contains(t, body, want, parameters)
	}
}

func TestAVerdictOnRequests(t *testing.T) {
	s := serve(t, inventory, api.Limits{})
	const ms = time.Millisecond
	s.trace(requests{0, "web", "pay", "/", 100, 2, 100 * ms}, requests{5, "web", "pay", "/", 100, 5, 200 * ms},
		requests{5, "web", "mail", "/", 3, 3, 5000 * ms}, requests{10, "web", "db", "/", 30, 0, ms}, requests{-2000, "web", "db", "/", 30, 0, ms})
	s.ingest("files", call(0, web, payA, 1)+call(5, web, payA, 1)+call(10, web, payA, 1)+call(-1000, web, payA, 1)+call(-2000, web, payA, 1))
	for rule, want := range map[string]string{
		"error-rate=4%": "failed web>pay", "error-rate=5%": "passed", "error-rate-rise=2%": "failed web>pay", "error-rate-rise=3%": "passed",
		"p99=150ms": "failed web>pay", "p50=1s": "passed", "p90-rise=50%": "failed web>pay", "p99-rise=150ms": "passed",
	} {
		assert.Equal(t, want, s.verdict(0, 5, rule, ""), rule)
	}
	assert.Equal(t, "failed web>mail", s.verdict(0, 5, "error-rate=50%", "min_requests=3"))
	assert.Equal(t, "failed web>pay", s.verdict(-5, 5, "error-rate=4%", ""), "errors are errors, whatever is missing")
	assert.Equal(t, "inconclusive", s.verdict(5, 10, "error-rate=4%", ""), "web still calls pay, untraced")
	assert.Equal(t, "inconclusive", s.verdict(-2000, -1000, "removed", ""), "a layer that has been silent for long")
}
