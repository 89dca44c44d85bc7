package render_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func shop() *servicemap.Map {
	start := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	return &servicemap.Map{
		From: start, To: start.Add(15 * time.Minute),
		Nodes: []servicemap.Node{
			{ID: "checkout", Kind: "service"},
			{ID: "orders", Kind: "database", Properties: map[string]servicemap.Values{"owner": {"data", "shop"}}},
			{ID: "payments", Kind: "service", Properties: map[string]servicemap.Values{"owner": {"pay"}}},
		},
		Edges: []servicemap.Edge{
			{Source: "checkout", Target: "orders", Ports: []int{1, 2, 3, 4, 5, 6, 7}, Confidence: 1, Network: &servicemap.Traffic{Bytes: 512, Packets: 4}},
			{
				Source: "checkout", Target: "payments", Ports: []int{8080}, Via: []string{"edge-lb"}, Inferred: true, Confidence: 0.625,
				Network: &servicemap.Traffic{Bytes: 91234, Packets: 1280},
			},
		},
		Denied: []servicemap.Denial{{Source: "internet", Target: "orders", Ports: []int{22}, Attempts: 3}},
		Records: &servicemap.Records{
			Read: 1100, Accepted: 1095, Skipped: map[string]uint64{"no_data": 2, "malformed": 3, "future": 0},
			Problems: []servicemap.Problem{{Input: "a.log", Line: 7, Detail: "bad port"}},
		},
		Unnamed: &servicemap.Unnamed{Share: 0.004, Top: []servicemap.UnnamedAddress{{Address: "10.0.0.9", Bytes: 400}}},
	}
}

func rendered(t require.TestingT, format string, m *servicemap.Map) string {
	var out strings.Builder
	require.NoError(t, render.Map(&out, format, m))
	return out.String()
}

func TestTextFormats(t *testing.T) {
	for format, want := range map[string]string{
		"table": `
CALLER    CALLEE    PORTS                BYTES  PACKETS  VIA      INFERRED        CALLEE KIND  CALLEE OWNER
checkout  orders    1, 2, 3, 4, +3 more  512 B        4                           database     data, shop
checkout  payments  8080                 91 kB    1,280  edge-lb  62% confidence               pay

Denied
CALLER    CALLEE  PORTS  ATTEMPTS
internet  orders  22            3
`,
		"csv": `
source,target,ports,via,inferred,confidence,bytes,packets,denied_attempts,ipc_requests,ipc_errors,ipc_p99_ms,trace_requests,trace_errors,trace_p99_ms,async,ipc_uncertain_requests,trace_uncertain_requests,uncertain
checkout,orders,1 2 3 4 5 6 7,,false,1,512,4,,,,,,,,false,,,
checkout,payments,8080,edge-lb,true,0.625,91234,1280,,,,,,,,false,,,
internet,orders,22,,,,,,3,,,,,,,,,,
`,
		"dot": `
digraph svcmap {
  rankdir=LR;
  n0 [label="checkout", shape=box];
  n1 [label="orders", shape=cylinder];
  n2 [label="payments", shape=box];
  n3 [label="internet", shape=box];
  n0 -> n1 [label="1, 2, 3, 4, +3 more\n512 B"];
  n0 -> n2 [label="8080\n91 kB\nvia edge-lb\ninferred, 62%", style=dashed];
  n3 -> n1 [label="22\ndenied: 3 attempts", style=dotted, color=red, arrowhead=tee];
}
`,
		"mermaid": `
flowchart LR
  n0["checkout"]
  n1[("orders")]
  n2["payments"]
  n3["internet"]
  n0 -->|"1, 2, 3, 4, #43;3 more<br>512 B"| n1
  n0 -.->|"8080<br>91 kB<br>via edge-lb<br>inferred, 62#37;"| n2
  n3 -.-x|"22<br>denied#58; 3 attempts"| n1
`,
	} {
		assert.Equal(t, want[1:], rendered(t, format, shop()), format)
	}
}

func TestSummary(t *testing.T) {
	var out strings.Builder
	render.Summary(&out, shop())
	assert.Equal(t, `Records: 1,100 read, 1,095 accepted, 5 skipped (3 malformed, 2 no_data)
  a.log:7: bad port
  and 2 more malformed
Map: 3 nodes, 2 edges (1 inferred), from 2026-01-01T10:00:00Z to 2026-01-01T10:15:00Z
Unnamed: <1% of the traffic has an end that no inventory names; the busiest:
  10.0.0.9   400 B
`, out.String())

	out.Reset()
	render.Records(&out, nil)
	render.Summary(&out, &servicemap.Map{})
	assert.Equal(t, "Map: 0 nodes, 0 edges\n", out.String())
}

func TestJSONHasNoNulls(t *testing.T) {
	m := shop()
	m.Records.Skipped = nil
	m.Unnamed.Top = nil
	m.Denied[0].Ports = nil
	assert.NotContains(t, rendered(t, "json", m), "null")
	assert.Nil(t, m.Edges[0].Via, "the caller's map is untouched")

	empty := rendered(t, "json", &servicemap.Map{})
	assert.Contains(t, empty, `"edges": []`)
	assert.NotContains(t, empty, "denied")
	assert.Contains(t, rendered(t, "json", &servicemap.Map{Denied: []servicemap.Denial{}}), `"denied": []`)
}

func TestJSONEqualsTheStandardLibrarys(t *testing.T) {
	for _, m := range []*servicemap.Map{fleet(5, 10), fleet(200, 2000)} {
		want, err := json.Marshal(m)
		require.NoError(t, err)
		assert.JSONEq(t, string(want), rendered(t, "json", m))
	}
}

func TestCSVOfAnEmptyMapHasItsHeader(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(rendered(t, "csv", &servicemap.Map{}))).ReadAll()
	require.NoError(t, err)
	assert.Len(t, rows, 1)
}

func TestErrors(t *testing.T) {
	require.ErrorContains(t, render.Map(io.Discard, "xml", shop()), "table, json, csv, dot, mermaid")
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	for _, format := range render.Formats() {
		assert.ErrorIs(t, render.Map(closed, format, shop()), io.ErrClosedPipe, format)
	}
}

func TestTableAlignsWideCharacters(t *testing.T) {
	table := render.NewTable(render.Column{Title: "NAME"}, render.Column{Title: "GONE", Optional: true}, render.Column{Title: "N", Right: true})
	table.Add("決済係", "", "10")
	table.Add("café", "", "2", "dropped")
	table.Add("x")
	var out bytes.Buffer
	require.NoError(t, table.Write(&out))
	assert.Equal(t, "NAME     N\n決済係  10\ncafé     2\nx\n", out.String())
}

func fleet(nodes, edges int) *servicemap.Map {
	m := &servicemap.Map{}
	for i := range nodes {
		m.Nodes = append(m.Nodes, servicemap.Node{ID: fmt.Sprint("service-", i), Kind: "service", Properties: map[string]servicemap.Values{
			"owner": {fmt.Sprint("team-", i%50)}, "tier": {"1"}, "zone": {"us-east-1a", "us-east-1b"},
		}})
	}
	for i := range edges {
		m.Edges = append(m.Edges, servicemap.Edge{
			Source: m.Nodes[i%nodes].ID, Target: m.Nodes[i*7%nodes].ID, Ports: []int{8080}, Via: []string{}, Confidence: 1,
			Network: &servicemap.Traffic{Bytes: uint64(i) * 977, Packets: uint64(i)},
		})
	}
	return m
}

func BenchmarkMap(b *testing.B) {
	m := fleet(5000, 50000)
	for _, format := range render.Formats() {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, render.Map(io.Discard, format, m))
			}
		})
	}
}
