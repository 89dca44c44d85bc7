package api_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestFreshnessAndGaps(t *testing.T) {
	s := serve(t, inventory, api.Limits{})
	s.ingest("kafka:eu", call(0, web, db, 1)+call(5, web, db, 1)+call(10, web, db, 1)+call(20, web, db, 1))
	s.ingest("kafka:us", call(0, cart, db, 1)+call(20, cart, db, 1))
	s.ingest("files", "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n"+
		fmt.Sprintf("2 123456789010 eni-1 - - - - - - - %d %[1]d - SKIPDATA\n", minute(20).Unix()))
	s.setClock(minute(62))
	status := get[servicemap.Map](s, "/v1/graph?from=2026-01-01T10:00:00Z&to=2026-01-02").Status
	reportedTo := map[string]time.Time{"network": minute(25)}
	assert.Equal(t, &servicemap.Freshness{AsOf: new(minute(59)), LagSeconds: 180, ReportedTo: reportedTo}, status.Freshness)
	assert.Equal(t, []servicemap.Gap{
		{From: minute(5), To: minute(15), Reason: "feed_silent", Feed: "kafka:us"},
		{From: minute(15), To: minute(20), Reason: "no_data"},
		{From: minute(20), To: minute(25), Reason: "records_lost", Feed: "files"},
		{From: minute(25), To: minute(60), Reason: "no_data"},
	}, status.Gaps)
	assert.Equal(t, servicemap.Range{From: minute(0), To: minute(25)}, get[servicemap.Extent](s, "/v1/extent").Range)

	s.setClock(minute(20))
	assert.Len(t, s.edges("/v1/graph?from=-1s"), 2, "the window that opens at this instant counts")
}

func TestUnreachableEntities(t *testing.T) {
	s := shop(t, api.Limits{})
	var failures atomic.Int64
	s.store.fault.Store(new(func(key []byte) error {
		if bytes.HasPrefix(key, []byte("eweb\x00")) && failures.Add(-1) >= 0 {
			return fmt.Errorf("%w: a member is down", cluster.ErrUnavailable)
		}
		return nil
	}))
	s.forget()
	failures.Store(2)
	assert.Nil(t, get[servicemap.Map](s, "/v1/graph").Partial, "a short failure is retried")

	s.forget()
	failures.Store(1000)
	graph := get[servicemap.Map](s, "/v1/graph")
	assert.Len(t, graph.Edges, 7)
	require.NotNil(t, graph.Partial)
	assert.Equal(t, 1, graph.Partial.Unreached)
	assert.Contains(t, graph.Partial.Reasons[0], "a member is down")
	for _, path := range []string{
		"diff", "services/web", "services/web/traffic", "services/db/blast-radius", "services/db/callers?depth=0&hide=tier=2",
		"paths?source=web&target=db", "history?source=web&target=pay", "explain?source=web&target=pay",
	} {
		assert.NotNil(t, get[servicemap.Status](s, "/v1/"+path).Partial, path)
	}
	_, err := s.engine.Graph(t.Context(), query.Scope{Span: topology.RangeOf(minute(0), minute(60)), View: topology.Resolved})
	assert.ErrorIs(t, err, cluster.ErrUnavailable)
}

func TestRefusals(t *testing.T) {
	s := shop(t, api.Limits{MaxRead: 1000, MaxRange: 24 * time.Hour})
	for path, want := range map[string]string{
		"graph":                          "422 the query is too large",
		"graph?from=-25h":                "400 longer than the limit",
		"graph?from=yesterday":           "400 is not a time",
		"graph?from=1767261600000":       "400 milliseconds",
		"graph?from=-1h&to=-2h":          "400 is after to",
		"graph?layers=dns":               "400 not one of network",
		"graph?filter=owner":             "400 PROPERTY=VALUE",
		"graph?page_token=x":             "400 not a next_page_token",
		"graph?limit=-1":                 "422 query.limit",
		"diff?factor=0.5":                "422 query.factor",
		"diff?factor=NaN":                "400 not a number",
		"paths?source=web":               "422 query.target",
		"services/wbe/callers?depth=x":   "422 query.depth",
		"services/cart/callers":          `404 "suggestions":["shop/cart"]`,
		"services/Wev":                   "404 did you mean web?",
		"services/10.0.1.3/blast-radius": "404 did you mean pay?",
		"explain?source=web&target=%00":  "404 not in the inventory",
		"services/web/dependencies":      "200 shop/cart",
	} {
		status, body := s.request("/v1/" + path)
		wantStatus, wantText, _ := strings.Cut(want, " ")
		assert.Equal(t, wantStatus, fmt.Sprint(status), path)
		assert.Contains(t, body, wantText, path)
	}
}

func TestOpenAPI(t *testing.T) {
	status, document := serve(t, inventory, api.Limits{}).request("/openapi.json")
	require.Equal(t, 200, status)
	for _, part := range []string{`"/v1/services/{id}/blast-radius"`, `"name":"page_token"`, `"next_page_token"`, `"text/event-stream"`, `"by_owner"`} {
		assert.Contains(t, document, part)
	}
}
