package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

const askedInventory = `address,service,kind,owner,tier
10.0.0.1,web,service,shop,1
10.0.0.2,shop/cart?,service,shop,2
10.0.0.3,db,database,data,3
10.0.0.4,lb,load_balancer,,
`

// askedServer has web -> (lb) -> shop/cart? <-> db, of which the last call is new, and web's blocked attempt on db.
func askedServer(t *testing.T) *harness.Server {
	server := harness.Serve(t, "--inventory", harness.File(t, "inventory.csv", askedInventory))
	var log strings.Builder
	now := time.Now() // one time, so that both hops of a call lie in one window
	call := func(ago time.Duration, from, to int, denied bool) {
		fmt.Fprintf(&log, `{"time":%d,"src":"10.0.0.%d","dst":"10.0.0.%d","src_port":40000,"dst_port":80,"opener":"src","seen_at":"src","bytes":1000,"packets":1,"denied":%t}`+"\n",
			now.Add(-ago).Unix(), from, to, denied)
	}
	for _, ago := range []time.Duration{40 * time.Minute, 0} {
		call(ago, 1, 4, false)
		call(ago, 4, 2, false)
		call(ago, 2, 3, false)
	}
	call(0, 3, 2, false)
	call(0, 1, 3, true)
	server.OK(http.MethodPost, "/v1/ingest", []byte(log.String()))
	server.OK(http.MethodPost, "/v1/ingest/settle", nil)
	return server
}

func TestQueryCommands(t *testing.T) {
	server := askedServer(t)
	run := func(t *testing.T, line string) harness.Result {
		return harness.Run(t, append(strings.Fields(line), "--server", server.URL)...)
	}
	for line, want := range map[string]string{
		"graph":                        "web shop/cart? 80 2.0 kB 2 lb",
		"graph --hops --format csv":    "web,lb,80,",
		"graph --group-by owner":       "data shop 80 1.0 kB",
		"top --limit 1 --format DOT":   "digraph",
		"denied":                       "web db 80 1",
		"dependencies web --depth 0":   "2 shop/cart? db 80",
		"callers shop/cart?":           "1 web shop/cart? 80",
		"callers db --hide owner=shop": "No calls",
		"blast-radius db":              "web 2 1 shop web -> shop/cart? -> db",
		"path web db":                  "2 web -> shop/cart? -> db",
		"path web db --format mermaid": "flowchart LR",
		"explain web shop/cart?":       "Calls pass through lb.",
		"explain web db":               "Attempts were blocked",
		"history shop/cart? db":        "First seen in this range",
		"diff --from -25m":             "added db shop/cart? 80 1.0 kB",
		"search 10.0.0.3":              "db database address owner=data tier=3",
		"service db":                   "owner data",
		"properties":                   "owner 3 2 shop (2), data (1)",
		"unused":                       "web service shop never seen still calls 1 node",
		"cost":                         "web unknown lb unknown 2.0 KiB unknown",
		"cycles":                       "2 db -> shop/cart? -> db",
		"tier-inversions --max-tier 1": "web 1 shop/cart? 2",
	} {
		t.Run(line, func(t *testing.T) {
			result := run(t, line)
			require.Zero(t, result.Status, result.Stderr)
			assert.Contains(t, strings.Join(strings.Fields(result.Stdout), " "), want)
			assert.Regexp(t, `Fresh as of .*\nGap: .* no feed reported`, result.Stderr)
			asJSON := run(t, line+" --format json").Stdout
			assert.Contains(t, asJSON, `"freshness"`)
			assert.NotContains(t, asJSON, "null")
		})
	}
	assert.Equal(t, server.Map().Edges, run(t, "graph --format json").Map(t).Edges)

	for line, want := range map[string]string{
		"callers wbe":                       `1 "wbe" is not in the inventory`,
		"callers weB":                       "1 did you mean web?",
		"diff --from -25m --fail-on added":  "3 inconclusive",
		"diff --fail-on new":                "2 is not one of added",
		"diff --from -25m --fail-on p99=1s": "3 no edge has enough requests",
		"graph --from yesterday":            "2 is not a time",
		"graph --order size":                "2 order",
		"blast-radius":                      "2 accepts 1 arg",
		"search db --format dot":            "2 not one of table, json",
		"graph --limit 1":                   "0 There is more",
		"graph --filter onwer=shop":         `0 No node here has the property "onwer"`,
	} {
		result := run(t, line)
		status, text, _ := strings.Cut(want, " ")
		assert.Equal(t, status, fmt.Sprint(result.Status), line)
		assert.Contains(t, result.Stderr, text, line)
	}

	server.Kill()
	result := run(t, "graph")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "cannot reach the server")
}

func TestDiffGivesAPipelineItsVerdict(t *testing.T) {
	server := harness.Serve(t)
	earlier := time.Now().Add(-time.Hour).Truncate(5 * time.Minute)
	later := earlier.Add(5 * time.Minute)
	flow := `{"time":%d,"src":"10.0.0.1","dst":"10.0.0.%d","src_port":40000,"dst_port":80,"bytes":1000}` + "\n"
	server.OK(http.MethodPost, "/v1/ingest", fmt.Appendf(nil, flow+flow+flow, earlier.Unix(), 2, later.Unix(), 2, later.Unix(), 3))
	server.Map()
	for rules, want := range map[string]int{"added": 1, "removed,changed": 0, "removed,error-rate=1%": 3, "": 2} {
		result := harness.Run(t, "diff", "--server", server.URL, "--from", fmt.Sprint(later.Unix()), "--to", fmt.Sprint(later.Unix()+300), "--fail-on", rules)
		assert.Equal(t, want, result.Status, "%s: %s", rules, result.Stderr)
	}
}
