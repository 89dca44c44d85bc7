package api_test

import (
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
)

func TestViewsOfTheMap(t *testing.T) {
	s := shop(t, api.Limits{})
	for path, want := range map[string][]string{
		"/v1/graph": {
			"..>mail 2", "db>shop/cart 1", "internet>web 3", "pay>db 50", "pay>internet 7", "prom>db 5", "shop/cart>db 20", "web>pay 70", "web>shop/cart 500",
		},
		"/v1/graph?from=-30m":                                {"db>shop/cart 1", "pay>db 50", "shop/cart>db 10", "web>shop/cart 400"},
		"/v1/graph?hops=true&filter=kind=load_balancer":      {"lb>pay 70", "web>lb 70"},
		"/v1/graph?open_internet=1&filter=kind=internet":     {"198.51.100.1>web 3", "pay>203.0.113.9 7"},
		"/v1/graph?filter=Owner=SHOP&both_ends=true":         {"web>shop/cart 500"},
		"/v1/graph?filter=owner=data&hide=tier=2":            {"pay>db 50", "prom>db 5"},
		"/v1/graph?filter=owner=risk&filter=owner=ops":       {"pay>db 50", "pay>internet 7", "prom>db 5", "web>pay 70"},
		"/v1/graph?filter=owner=&both_ends=true":             {"..>mail 2"},
		"/v1/graph?filter=zone=b&filter=tier!=2&both_ends=1": {"pay>db 30"},
		"/v1/graph?layers=ipc,trace":                         nil,
		"/v1/top-edges?limit=2":                              {"web>shop/cart 500", "web>pay 70"},
		"/v1/tier-inversions":                                {"pay>db 50", "web>shop/cart 500", "shop/cart>db 20"},
		"/v1/tier-inversions?max_tier=1":                     {"pay>db 50", "web>shop/cart 500"},
		"/v1/graph?from=-30m&group_by=zone":                  {"a>a 400", "a>b 30", "b>a 1", "b>b 30"},
		"/v1/graph?from=-30m&group_by=owner":                 {"data>shop 1", "money, risk>data 50", "shop>data 10", "shop>shop 400"},
		"/v1/graph?from=-30m&group_by=owner&expand=shop": {
			"owner=data>shop/cart 1", "owner=money, risk>owner=data 50", "shop/cart>owner=data 10", "web>shop/cart 400",
		},
	} {
		assert.Equal(t, want, s.edges(path), path)
	}
	assert.Equal(t, []servicemap.Denial{{Source: "mail", Target: "db", Ports: []int{80}, Attempts: 1}}, get[servicemap.Map](s, "/v1/denied").Denied)
	assert.Contains(t, get[servicemap.Map](s, "/v1/graph?group_by=owner").Nodes,
		servicemap.Node{ID: "shop", Kind: "group", Members: 2, Properties: map[string]servicemap.Values{"owner": {"shop"}}})
	assert.Equal(t, []string{`No node here has the property "onwer".`}, get[servicemap.Map](s, "/v1/graph?group_by=onwer").Notes)
}

func TestPagesKeepTheirRange(t *testing.T) {
	s := shop(t, api.Limits{})
	for _, question := range []string{"/v1/graph?order=name", "/v1/graph?order=bytes", "/v1/graph?group_by=tier", "/v1/services/db/callers?depth=0"} {
		s.setClock(minute(59))
		want := get[servicemap.Map](s, question)
		whole := get[servicemap.Map](s, question+"&limit=2")
		s.setClock(minute(500))
		for token := whole.NextPageToken; token != ""; {
			page := get[servicemap.Map](s, question+"&limit=2&page_token="+token)
			whole.Extend(page)
			token = page.NextPageToken
		}
		assert.Equal(t, want.Edges, whole.Edges, question)
		assert.Equal(t, want.Nodes, whole.Nodes, question)
		assert.Equal(t, &servicemap.Total{Nodes: len(want.Nodes), Edges: len(want.Edges)}, whole.Total)

		status, body := s.request("/v1/graph?hops=true&page_token=" + whole.NextPageToken)
		assert.Equal(t, 400, status)
		assert.Contains(t, body, "another query")
	}
}

func mixedFleet() simulator.Config {
	return simulator.Config{
		Seed: 7, Services: 200, AddressesPerService: 3, Edges: 600, Connections: 8000, Zipf: 1,
		Start: minute(0), Duration: time.Hour, Mix: simulator.Everything(),
	}
}

func TestFleet(t *testing.T) {
	s, fleet := serveFleet(t, mixedFleet())
	const allTime = "from=0&to=2030-01-01"
	streamed := get[servicemap.Map](s, "/v1/graph?"+allTime)
	require.NoError(t, fleet.Truth().Check(streamed))
	cached := "from=" + strconv.FormatInt(minute(-60).Unix(), 10) + "&to=" + url.QueryEscape(minute(120).Format(time.RFC3339))
	assert.Equal(t, streamed.Edges, get[servicemap.Map](s, "/v1/graph?"+cached).Edges)
	assert.Equal(t, streamed.Edges, get[servicemap.Map](s, "/v1/graph?"+allTime).Edges, "streamed over a full cache")
	s.forget()
	assert.Equal(t, streamed.Edges, get[servicemap.Map](s, "/v1/graph?"+allTime).Edges, "streamed from the store alone")

	total := func(m *servicemap.Map) (bytes uint64) {
		for _, edge := range m.Edges {
			bytes += edge.Network.Bytes
		}
		return bytes
	}
	for _, property := range []string{"owner", "tier", "zone", "kind"} {
		assert.Equal(t, total(streamed), total(get[servicemap.Map](s, "/v1/graph?"+cached+"&group_by="+property)), property)
	}
	for i := 0; i < len(streamed.Edges); i += 17 {
		edge := streamed.Edges[i]
		pair := url.Values{"source": {edge.Source}, "target": {edge.Target}}.Encode()
		history := get[servicemap.History](s, "/v1/history?"+allTime+"&"+pair)
		if history.Notes == nil { // or an end is an intermediary, and these are hops
			assert.Equal(t, &edge, history.Edge)
			assert.Contains(t, get[servicemap.Map](s, "/v1/services/-/callers?"+cached+"&service="+url.QueryEscape(edge.Target)).Edges, edge)
		}
		assert.Equal(t, get[servicemap.History](s, "/v1/history?"+cached+"&"+pair).Points, history.Points)
	}
}
