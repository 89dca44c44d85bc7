package api_test

import (
	"fmt"
	"net/http"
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

// between is the parameters of a range, in seconds from the start.
func between(from, to int) string { return fmt.Sprintf("from=%d&to=%d", start+from, start+to) }

func second(n int) time.Time { return time.Unix(start+int64(n), 0).UTC() }

func seconds(from, to time.Time) [2]int64 { return [2]int64{from.Unix() - start, to.Unix() - start} }

func (s *server) ingestCalls(text string) {
	into := s.pipeline.Source
	batch := into.Begin(summing.Rules{Feed: "files"})
	require.NoError(s.t, batch.Others.Read("calls", into.Layers.Recognise([]byte(text)), strings.NewReader(text), s.t.Context().Err))
	require.NoError(s.t, batch.Commit(s.t.Context(), source.Claims{}))
	require.NoError(s.t, s.pipeline.Settle(s.t.Context()))
}

// steadyCalls is a counter that is scraped every ten seconds, and gains ten calls at each scrape from one time to another.
func steadyCalls(caller, callee, labels string, from, to int) string {
	var text strings.Builder
	for at := from - 10; at < to; at += 10 {
		fmt.Fprintf(&text, "http_client_request_duration_seconds_count{job=%q,peer_service=%q,%s} %d %d\n",
			caller, callee, labels, at-from+10, (start+at+5)*1000)
	}
	return text.String()
}

// serveOutage has web call cart for twelve minutes. For one of them a second route is refused, and cart calls a fallback.
func serveOutage(t *testing.T) *server {
	s := serve(t, "address,service\n10.0.0.1,web\n10.0.0.2,cart\n", api.Limits{})
	s.setClock(second(719))
	s.ingestCalls(steadyCalls("web", "cart", `url_template="/a"`, 0, 720) +
		steadyCalls("web", "cart", `url_template="/b",error_type="ECONNREFUSED"`, 400, 460) +
		steadyCalls("cart", "fallback", `url_template="/c"`, 400, 460))
	return s
}

func spellCalls(edges []servicemap.Edge) (spelled []string) {
	for _, edge := range edges {
		spelled = append(spelled, fmt.Sprintf("%s>%s %d/%d", edge.Source, edge.Target, edge.IPC.Requests, edge.IPC.Errors))
	}
	return spelled
}

func TestARangeIsHonouredToTheSlot(t *testing.T) {
	s := serveOutage(t)
	for _, c := range []struct {
		asked string
		got   [2]int64
		edges []string
	}{
		{between(300, 600), [2]int64{300, 600}, []string{"cart>fallback 60/0", "web>cart 360/60"}},
		{between(300, 400), [2]int64{300, 400}, []string{"web>cart 100/0"}},
		{between(413, 437), [2]int64{410, 440}, []string{"cart>fallback 30/0", "web>cart 60/30"}},
		{between(450, 600), [2]int64{450, 600}, []string{"cart>fallback 10/0", "web>cart 160/10"}},
		{between(290, 610), [2]int64{290, 610}, []string{"cart>fallback 60/0", "web>cart 380/60"}},
		{"from=-1m", [2]int64{650, 720}, []string{"web>cart 70/0"}},
	} {
		for _, path := range []string{"/v1/graph?", "/v1/services/web/dependencies?depth=3&", "/v1/top-edges?"} {
			m := get[servicemap.Map](s, path+c.asked)
			assert.Equal(t, c.got, seconds(m.From, m.To), path+c.asked)
			assert.ElementsMatch(t, c.edges, spellCalls(m.Edges), path+c.asked)
		}
	}
	assert.Empty(t, get[servicemap.Map](s, "/v1/services/fallback/callers?"+between(460, 600)).Edges)
	assert.Len(t, get[servicemap.Map](s, "/v1/services/fallback/callers?"+between(450, 600)).Edges, 1)

	seen := get[servicemap.Map](s, "/v1/services/cart/callers?"+between(380, 410)).Edges[0].IPC
	assert.EqualValues(t, 10, seen.Refused)
	assert.Equal(t, []servicemap.Endpoint{{Name: "/a", Requests: 30}, {Name: "/b", Requests: 10, Errors: 10}}, seen.Endpoints)
}

func TestThePointsOfANarrowedRangeAddUpToIt(t *testing.T) {
	history := get[servicemap.History](serveOutage(t), "/v1/history?source=web&target=cart&"+between(280, 630))
	var points []string
	for _, point := range history.Points {
		points = append(points, fmt.Sprint(seconds(point.Time, point.To), point.IPC.Requests))
	}
	assert.Equal(t, []string{"[280 300] 20", "[300 600] 360", "[600 630] 30"}, points)
	assert.EqualValues(t, 410, history.Edge.IPC.Requests)
}

func TestAnEndWithFlowsStaysWidened(t *testing.T) {
	s := serveOutage(t)
	s.ingest("files", oneFlow)
	m := get[servicemap.Map](s, "/v1/graph?"+between(200, 350))
	assert.Equal(t, [2]int64{0, 350}, seconds(m.From, m.To))
	assert.Equal(t, []string{"web>cart 350/0"}, spellCalls(m.Edges))
	assert.EqualValues(t, 100, m.Edges[0].Network.Bytes)

	m = get[servicemap.Map](s, "/v1/graph?layers=ipc&"+between(200, 350))
	assert.Equal(t, [2]int64{200, 350}, seconds(m.From, m.To))
}

func TestAPageTokenPinsTheSlots(t *testing.T) {
	s := serveOutage(t)
	s.setClock(second(439))
	first := get[servicemap.Map](s, "/v1/graph?from=-20s&limit=1")
	s.setClock(second(719))
	next := get[servicemap.Map](s, "/v1/graph?from=-20s&limit=1&page_token="+first.NextPageToken)
	assert.Equal(t, [2]int64{410, 440}, seconds(next.From, next.To))
	assert.Equal(t, []string{"web>cart 60/30"}, spellCalls(next.Edges))
}

func TestADiffFitsItsEarlierRangeToTheLater(t *testing.T) {
	s := serveOutage(t)
	diff := get[servicemap.Diff](s, "/v1/diff?"+between(400, 460))
	assert.Equal(t, [2]int64{340, 400}, seconds(diff.BeforeFrom, diff.BeforeTo))
	assert.Equal(t, []string{"cart>fallback 60/0"}, spellCalls(diff.Added))

	diff = get[servicemap.Diff](s, fmt.Sprintf("/v1/diff?before_from=%d&before_to=%d&%s", start+410, start+420, between(470, 590)))
	assert.Equal(t, [2]int64{410, 420}, seconds(diff.BeforeFrom, diff.BeforeTo))
	assert.Equal(t, []string{"cart>fallback 10/0"}, spellCalls(diff.Removed))
	assert.InDelta(t, 0.5, diff.Changed[0].Ratio, 1e-9)

	s.ingest("files", strings.ReplaceAll(oneFlow, "1767261600 1767261620", "1767261910 1767261920"))
	diff = get[servicemap.Diff](s, "/v1/diff?"+between(400, 460))
	assert.Equal(t, [2]int64{300, 600}, seconds(diff.From, diff.To))
	assert.Equal(t, [2]int64{0, 300}, seconds(diff.BeforeFrom, diff.BeforeTo))
	status, body := s.request(fmt.Sprintf("/v1/diff?before_from=%d&%s", start+350, between(400, 460)))
	assert.Equal(t, http.StatusBadRequest, status, body)
}

func TestRatesLeaveOutTheTimeThatAFeedHasNotReported(t *testing.T) {
	s := serve(t, "address,service\n10.0.0.1,a\n10.0.0.2,b\n", api.Limits{})
	s.setClock(second(590))
	s.ingestCalls(steadyCalls("web", "cart", `url_template="/a"`, 0, 420))
	var flows strings.Builder
	for at := start; at < start+340; at += 10 {
		fmt.Fprintf(&flows, "2 123456789010 eni-1 10.0.0.1 10.0.0.2 40000 80 6 1 100 %d %d ACCEPT OK\n", at, at+9)
	}
	s.ingest("files", flows.String())
	diff := get[servicemap.Diff](s, "/v1/diff?factor=1.01&"+between(300, 600))
	assert.Empty(t, diff.Changed)
	assert.Equal(t, map[string]time.Time{"ipc": second(420), "network": second(340)}, diff.Freshness.ReportedTo)
}

func TestADiffOfSlotsThatAreNotReportedYetIsInconclusive(t *testing.T) {
	s := serveOutage(t)
	s.setClock(second(759))
	assert.True(t, get[servicemap.Diff](s, "/v1/diff?from=-20s").Inconclusive)
	assert.False(t, get[servicemap.Diff](s, "/v1/diff?from=-1m").Inconclusive)
}
