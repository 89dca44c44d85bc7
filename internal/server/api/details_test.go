package api_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestDiff(t *testing.T) {
	s := shop(t, api.Limits{})
	const ranges = "/v1/diff?from=2026-01-01T10:30:00Z&to=2026-01-01T10:35:00Z&before_to=2026-01-01T10:05:00Z"
	diff := get[servicemap.Diff](s, ranges)
	assert.Equal(t, minute(0), diff.BeforeFrom)
	assert.Equal(t, []string{"db>shop/cart 1", "pay>db 50"}, spell(diff.Added))
	assert.Equal(t, []string{"..>mail 2", "internet>web 3", "pay>internet 7", "prom>db 5", "web>pay 70"}, spell(diff.Removed))
	require.Len(t, diff.Changed, 1)
	assert.Equal(t, []any{"shop/cart", []string{"traffic"}, 4.0}, []any{diff.Changed[0].Target, diff.Changed[0].Changes, diff.Changed[0].Ratio})
	assert.Len(t, diff.Nodes, 8)
	assert.False(t, diff.Inconclusive)
	assert.Empty(t, get[servicemap.Diff](s, ranges+"&factor=5").Changed)

	whole := get[servicemap.Diff](s, ranges+"&limit=3")
	for token := whole.NextPageToken; token != ""; token = whole.NextPageToken {
		page := get[servicemap.Diff](s, "/v1/diff?limit=3&page_token="+token)
		whole.Extend(page)
		whole.Join(&page.Status)
	}
	assert.Equal(t, diff, whole)

	withGaps := get[servicemap.Diff](s, "/v1/diff?from=-29m")
	assert.Equal(t, []any{minute(0), minute(30), true}, []any{withGaps.BeforeFrom, withGaps.BeforeTo, withGaps.Inconclusive})
}

func TestHistoryAndTraffic(t *testing.T) {
	s := shop(t, api.Limits{})
	point := func(at int, bytes, packets uint64) servicemap.Point {
		return servicemap.Point{Time: minute(at), To: minute(at + 5), Network: &servicemap.Traffic{Bytes: bytes, Packets: packets}}
	}
	history := get[servicemap.History](s, "/v1/history?source=web&target=shop/cart&from=-90d")
	assert.Equal(t, []servicemap.Point{point(0, 100, 1), point(30, 400, 1)}, history.Points)
	assert.Equal(t, []any{minute(0), minute(35)}, []any{*history.FirstSeen, *history.LastSeen})
	assert.Nil(t, get[servicemap.History](s, "/v1/history?source=web&target=db").LastSeen)
	assert.Equal(t, []servicemap.Point{point(0, 7, 1)}, get[servicemap.History](s, "/v1/history?source=pay&target=203.0.113.9&open_internet=true").Points)

	traffic := get[servicemap.ServiceTraffic](s, "/v1/services/db/traffic")
	assert.Equal(t, []servicemap.Point{point(0, 15, 2), point(30, 60, 3)}, traffic.In)
	assert.Equal(t, []servicemap.Point{point(30, 1, 1)}, traffic.Out)
}

func TestPropertiesAreReadAtATime(t *testing.T) {
	s := shop(t, api.Limits{})
	s.setClock(minute(70))
	s.editInventory(strings.Replace(inventory, "database,data", "database,storage", 1))
	change := []servicemap.PropertyChange{{Name: "owner", Before: []string{"data"}, After: []string{"storage"}}}

	service := get[servicemap.Service](s, "/v1/services/db?from=-2h")
	assert.Equal(t, []any{3, 1, []int{80}}, []any{service.Callers, service.Dependencies, service.Ports})
	assert.Equal(t, servicemap.NodeChange{ID: "db", Time: minute(70), Changes: change}, service.History[1])
	assert.Equal(t, []string{"storage>shop 1"}, s.edges("/v1/graph?group_by=owner&filter=id=db&hide=tier=1")[1:])
	assert.Equal(t, []string{"data>shop 1"}, s.edges("/v1/graph?group_by=owner&filter=id=db&hide=tier=1&at=-1s")[:1])
	assert.Equal(t, change, get[servicemap.Diff](s, "/v1/diff").ChangedNodes[0].Changes)
}

func TestSearch(t *testing.T) {
	s := shop(t, api.Limits{})
	for text, want := range map[string][]string{
		"P":            {"pay name", "prom name", "shop/cart name", "web property owner"},
		"10.0.1.3:443": {"pay address"},
		"storef":       {"web alias"},
		"owner%3Drisk": {"pay property owner"},
		"nothing":      nil,
	} {
		var found []string
		for _, match := range get[servicemap.Matches](s, "/v1/search?q="+text).Matches {
			found = append(found, match.ID+" "+match.Matched)
		}
		assert.Equal(t, want, found, text)
	}
	assert.Equal(t, []string{"prom"}, get[servicemap.Matches](s, "/v1/search?q=promm").Suggestions)
	owner := get[servicemap.PropertyList](s, "/v1/properties").Properties[0]
	assert.Equal(t, []any{"owner", 5, 5, servicemap.ValueUse{Value: "shop", Nodes: 2}}, []any{owner.Name, owner.Nodes, owner.Distinct, owner.Values[0]})
}

func TestExplain(t *testing.T) {
	s := shop(t, api.Limits{})
	explain := func(source, target string) *servicemap.Explanation {
		return get[servicemap.Explanation](s, "/v1/explain?source="+source+"&target="+target)
	}
	direct := explain("web", "shop/cart").Links[0]
	assert.Equal(t, []servicemap.Observation{
		{Observer: "caller", Traffic: servicemap.Traffic{Bytes: 500, Packets: 2}}, {Observer: "callee", Traffic: servicemap.Traffic{Bytes: 90, Packets: 1}},
	}, direct.Logged)
	assert.Equal(t, []any{uint64(500), "record", "direct"}, []any{direct.Counted.Bytes, direct.Direction.Rule, direct.Evidence.Rule})

	joined := explain("web", "pay")
	assert.Equal(t, []string{"web>lb 70", "lb>pay 70"}, spell(joined.Hops))
	assert.Equal(t, "only_candidate", joined.Links[0].Evidence.Rule)

	assert.Contains(t, explain("mail", "db").Summary, "Attempts were blocked (1, on ports 80), and those make no edge.")
	assert.Contains(t, explain("db", "prom").Summary, "There is an edge the other way: prom calls db.")
	assert.Equal(t, []string{"web", "pay", "db"}, explain("web", "db").Indirect)
	assert.Equal(t, "pay", explain("lb", "pay").Edge.Target)
}
