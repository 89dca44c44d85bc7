package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestAround(t *testing.T) {
	s := shop(t, api.Limits{})
	for path, want := range map[string][]string{
		"web/dependencies":                {"web>pay 70", "web>shop/cart 500"},
		"web/dependencies?depth=2":        {"pay>db 50", "pay>internet 7", "shop/cart>db 20", "web>pay 70", "web>shop/cart 500"},
		"pay/dependencies?depth=0":        {"db>shop/cart 1", "pay>db 50", "pay>internet 7", "shop/cart>db 20"},
		"shop%2Fcart/callers":             {"db>shop/cart 1", "web>shop/cart 500"},
		"pay/callers?depth=0":             {"internet>web 3", "web>pay 70"},
		"internet/callers":                {"pay>internet 7"},
		"lb/callers":                      {"web>lb 70"},
		"-/dependencies?service=..":       {"..>mail 2"},
		"db/callers?hide=owner=ops":       {"pay>db 50", "shop/cart>db 20"},
		"db/callers?group_by=tier":        {"1>3 50", "2>3 20", "3>3 5"},
		"pay/callers?depth=0&hide=id=web": nil,
	} {
		assert.Equal(t, want, s.edges("/v1/services/"+path), path)
	}
	distances := map[string]int{}
	for _, node := range get[servicemap.Map](s, "/v1/services/pay/callers?depth=0").Nodes {
		distances[node.ID] = node.Distance
	}
	assert.Equal(t, map[string]int{"pay": 0, "web": 1, "internet": 2}, distances)
	assert.Equal(t, "idle", get[servicemap.Map](s, "/v1/services/idle/callers").Nodes[0].ID)
}

func affected(radius *servicemap.BlastRadius) (paths []string) {
	for _, node := range radius.Affected {
		paths = append(paths, fmt.Sprint(node.Distance, " ", strings.Join(node.Path, ">"), map[bool]string{true: "?"}[node.Possible]))
	}
	return paths
}

func TestBlastRadius(t *testing.T) {
	s := shop(t, api.Limits{})
	radius := get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius")
	assert.Equal(t, []string{"1 pay>db", "1 prom>db", "1 shop/cart>db", "2 web>pay>db", "3 internet>web>pay>db"}, affected(radius))
	assert.Equal(t, servicemap.Tally{Value: "1", Total: 2, Path: []string{"pay", "db"}}, radius.ByTier[0])
	var owners []string
	for _, tally := range radius.ByOwner {
		owners = append(owners, fmt.Sprint(tally.Value, "=", tally.Total))
	}
	assert.Equal(t, []string{"shop=2", "=1", "money=1", "ops=1", "risk=1"}, owners)

	for path, want := range map[string][]string{
		"db/blast-radius?filter=id=web":            {"2 web>pay>db"},
		"db/blast-radius?depth=2&hide=owner=money": {"1 prom>db", "1 shop/cart>db", "2 web>shop/cart>db"},
		"lb/blast-radius?depth=1":                  {"1 web>lb"},
		"web/blast-radius":                         {"1 internet>web"},
		"db/blast-radius?limit=1":                  {"1 pay>db"},
		"db/blast-radius?limit=1&page_token=" + get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius?limit=3").NextPageToken: {"2 web>pay>db"},
	} {
		assert.Equal(t, want, affected(get[servicemap.BlastRadius](s, "/v1/services/"+path)), path)
	}
}

func TestSharedBalancerMakesOnlyPossibleVictims(t *testing.T) {
	s := serve(t, inventory, api.Limits{})
	s.ingest("files", call(0, web, lb, 500)+call(0, cart, lb, 500)+call(0, lb, db, 600)+call(0, lb, mail, 400)+call(0, prom, web, 1)+call(0, db, cart, 1))
	radius := get[servicemap.BlastRadius](s, "/v1/services/mail/blast-radius?depth=2")
	assert.Equal(t, []string{"1 shop/cart>mail?", "1 web>mail?", "2 db>shop/cart>mail?", "2 prom>web>mail?"}, affected(radius))
	assert.Equal(t, 4, radius.Possible)
	assert.Equal(t, servicemap.Path{Nodes: []string{"prom", "web", "mail"}, Possible: true}, get[servicemap.Paths](s, "/v1/paths?source=prom&target=mail").Paths[0])
	assert.Equal(t, []servicemap.Cycle{{Nodes: []string{"db", "shop/cart"}, Example: []string{"db", "shop/cart", "db"}, Possible: true}},
		get[servicemap.Cycles](s, "/v1/cycles").Cycles)
	assert.Equal(t, "volume", get[servicemap.Explanation](s, "/v1/explain?source=web&target=mail").Links[0].Evidence.Rule)
}

func TestPathsAndCycles(t *testing.T) {
	s := shop(t, api.Limits{})
	first := get[servicemap.Paths](s, "/v1/paths?source=web&target=shop/cart&limit=1")
	assert.Equal(t, []servicemap.Path{{Nodes: []string{"web", "shop/cart"}}}, first.Paths)
	second := get[servicemap.Paths](s, "/v1/paths?source=web&target=shop/cart&limit=1&page_token="+first.NextPageToken)
	assert.Equal(t, []servicemap.Path{{Nodes: []string{"web", "pay", "db", "shop/cart"}}}, second.Paths)
	assert.Equal(t, []string{"db>shop/cart 1", "pay>db 50", "web>pay 70"}, spell(second.Edges))
	assert.Empty(t, second.NextPageToken)
	assert.Empty(t, get[servicemap.Paths](s, "/v1/paths?source=pay&target=web").Paths, "none passes through the internet")

	assert.Equal(t, []servicemap.Cycle{{Nodes: []string{"db", "shop/cart"}, Example: []string{"db", "shop/cart", "db"}}},
		get[servicemap.Cycles](s, "/v1/cycles").Cycles)
	assert.Equal(t, []string{"data", "money, risk", "shop"}, get[servicemap.Cycles](s, "/v1/cycles?group_by=owner").Cycles[0].Nodes)
}
