package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// tenOClock starts a window, and noon a period.
const tenOClock, noon = 1767261600, 1767268800

// observed is records from one client to one server, one on a line, and what the edge must then say.
type observed struct {
	lines []string
	bytes uint64
	// within is the error allowed in a figure that is marked.
	within float64
	marks  []string
}

// repeated makes the lines of n connections.
func repeated(n int, lines func(i int) []string) (all []string) {
	for i := range n {
		all = append(all, lines(i)...)
	}
	return all
}

// zeekConn is a connection in which each end sent so many bytes. CLIENT stands for the client's address.
func zeekConn(ts float64, port, sent, returned int, sensor string) string {
	history := "ShADadFf"
	if sent == 0 {
		history = "^hadf"
	} else if returned == 0 {
		history = "SADF"
	}
	if sensor != "" {
		sensor = fmt.Sprintf(`,"_system_name":%q`, sensor)
	}
	return fmt.Sprintf(`{"ts":%.6f,"uid":"C%x","id.orig_h":"CLIENT","id.orig_p":%d,"id.resp_h":"10.9.0.1",`+
		`"id.resp_p":443,"proto":"tcp","conn_state":"SF","history":%q,`+
		`"orig_pkts":%d,"orig_ip_bytes":%d,"resp_pkts":%d,"resp_ip_bytes":%d%s}`,
		ts, int64(ts*1e6), port, history, min(sent, 2), sent, min(returned, 2), returned, sensor)
}

func zeekCases() map[string]observed {
	whole := func(ts float64, i int, sensor string) string {
		return zeekConn(tenOClock+ts, 40000+i, 100, 900, sensor)
	}
	twice := func(i int) []string {
		return []string{whole(float64(i%280)+0.9, i, ""), whole(float64(i%280)+1.2, i, "")}
	}
	once := func(i int) []string { return twice(i)[:1] }
	sometimesTwice := func(i int) []string { return twice(i)[:1+i%2] }
	return map[string]observed{
		"two sensors":              {lines: repeated(40, twice), bytes: 40_000},
		"two sensors, a busy edge": {lines: repeated(1500, twice), bytes: 1_500_000},
		"one sensor, a busy edge":  {lines: repeated(1500, once), bytes: 1_500_000},
		"one sensor, a burst before a window's end": {bytes: 3_001_000, lines: append(
			repeated(3000, func(i int) []string { return []string{whole(298, i, "")} }), whole(400, 3000, ""),
		)},
		"one sees half": {lines: repeated(100, sometimesTwice), bytes: 100_000},
		"one sees half of a busy edge": {
			lines: repeated(1500, sometimesTwice), bytes: 1_500_000, within: 0.1,
			marks: []string{"counts:repeats_estimated"},
		},
		"either side of a window's end": {lines: []string{whole(299.9, 0, ""), whole(300.1, 0, "")}, bytes: 1000},
		"either side of a period's end": {lines: []string{whole(7199.9, 0, ""), whole(7200.1, 0, "")}, bytes: 1000},
		"one lost packets": {
			lines: []string{zeekConn(tenOClock+299.9, 40000, 100, 800, ""), whole(300.1, 0, "")}, bytes: 1000,
		},
		"each sees one direction": {
			lines: []string{zeekConn(tenOClock, 40000, 500, 0, ""), zeekConn(tenOClock+0.1, 40000, 0, 500, "")},
			bytes: 1000,
		},
		"a port used again":   {lines: []string{whole(0, 0, ""), whole(20, 0, "")}, bytes: 2000},
		"named, clocks apart": {lines: []string{whole(285, 0, "a"), whole(305, 0, "b")}, bytes: 1000},
		"named, a port at once": {
			lines: []string{whole(0, 0, "a"), whole(1, 0, "a"), whole(2, 0, "b"), whole(3, 0, "b")}, bytes: 2000,
		},
		"unnamed, clocks apart": {
			lines: []string{whole(0, 0, ""), whole(5, 0, "")}, bytes: 2000, marks: []string{"counts:repeat_or_reuse"},
		},
	}
}

func nsgCases() map[string]observed {
	tuple := func(second, i int, direction, state string) string {
		return fmt.Sprintf("%d,CLIENT,10.9.0.1,%d,443,T,%s,A,%s,2,100,2,900",
			tenOClock+second, 40000+i, direction, state)
	}
	return map[string]observed{
		"subnet and interface": {bytes: 30_000, lines: repeated(30, func(i int) []string {
			return []string{tuple(11*i+2, i, "O", "E"), tuple(11*i+3, i, "O", "E")}
		})},
		"both, at both ends": {bytes: 30_000, lines: repeated(30, func(i int) []string {
			return slices.Repeat([]string{tuple(i, i, "O", "E"), tuple(i, i, "I", "E")}, 2)
		})},
		"a flow that continues and ends": {
			bytes: 3000,
			lines: slices.Repeat([]string{tuple(0, 0, "O", "C"), tuple(300, 0, "O", "C"), tuple(300, 0, "O", "E")}, 2),
		},
	}
}

func routerCases() map[string]observed {
	export := func(kind string, rate, router, second, i, bytes int) string {
		return fmt.Sprintf(`{"type":%q,"sampler_address":"192.0.2.%d","sampling_rate":%d,`+
			`"time_flow_start_ns":%d000000000,"src_addr":"CLIENT","dst_addr":"10.9.0.1",`+
			`"proto":"TCP","src_port":%d,"dst_port":443,"bytes":%d,"packets":1}`,
			kind, router, rate, tenOClock+second, 40000+i, bytes)
	}
	// through sends each connection past the routers that it names. Their clocks are 20 seconds apart.
	through := func(n, every int, routers func(i int) []int) []string {
		return repeated(n, func(i int) (lines []string) {
			for _, router := range routers(i) {
				lines = append(lines, export("IPFIX", 0, router, every*i+20*router, i, 1000))
			}
			return lines
		})
	}
	overlap := []string{"counts:routers_overlap"}
	return map[string]observed{
		"in series":          {lines: through(60, 200, func(int) []int { return []int{1, 2, 3} }), bytes: 60_000},
		"side by side":       {lines: through(60, 200, func(i int) []int { return []int{1 + i%3} }), bytes: 60_000},
		"side by side, busy": {lines: through(2000, 0, func(i int) []int { return []int{1 + i%4} }), bytes: 2_000_000},
		"behind a first hop": {lines: through(900, 1, func(i int) []int { return []int{1 + i%3, 4} }), bytes: 900_000},
		"two tiers": {
			lines: through(900, 1, func(i int) []int { return []int{1 + i%2, 3 + i%3} }), bytes: 900_000,
		},
		"a route that moves": {lines: through(8, 20_000, func(i int) []int { return []int{1 + i/4} }), bytes: 8000},
		"a long connection, cut differently": {bytes: 6000, lines: append(
			repeated(6, func(i int) []string { return []string{export("IPFIX", 0, 1, 300*i, 0, 1000)} }),
			export("IPFIX", 0, 2, 0, 0, 6000),
		)},
		"each misses some": {
			lines: through(30, 1, func(i int) []int { return [][]int{{1}, {1, 2}, {2}}[i%3] }),
			bytes: 20_000, marks: overlap,
		},
		"no ports": {bytes: 1000, marks: overlap, lines: repeated(2, func(i int) []string {
			line := export("IPFIX", 0, i, 0, 0, 1000)
			return []string{strings.Replace(line, `"src_port":40000,"dst_port":443,`, "", 1)}
		})},
		"sampling, in series": {bytes: 200_000, lines: repeated(2, func(i int) []string {
			return []string{export("SFLOW_5", 100, 1, 0, i, 1000), export("SFLOW_5", 100, 2, 0, 2*i, 1000)}
		})},
		"sampling, nothing shared": {
			lines: []string{export("SFLOW_5", 100, 1, 0, 0, 1000), export("SFLOW_5", 100, 2, 0, 1, 1000)},
			bytes: 100_000, marks: overlap,
		},
		"sampling at an unknown rate": {
			lines: []string{export("SFLOW_5", 0, 1, 0, 0, 1000)},
			bytes: 1000, marks: []string{"counts:unknown_sampling_rate"},
		},
	}
}

func marksOf(e *servicemap.Edge) (marks []string) {
	for _, doubt := range e.Uncertain {
		marks = append(marks, doubt.About+":"+doubt.Reason)
	}
	return marks
}

// mixed gives each case a client of its own, and returns the lines of all, shuffled, and the cases' names by client.
func mixed(cases map[string]observed, names []string, seed uint64) (lines []string, byClient map[string]string) {
	byClient = map[string]string{}
	for i, name := range names {
		client := fmt.Sprintf("10.0.0.%d", i+1)
		byClient[client] = name
		for _, line := range cases[name].lines {
			lines = append(lines, strings.ReplaceAll(line, "CLIENT", client)+"\n")
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines, byClient
}

func TestTrafficThatSeveralObserversLogCountsOnce(t *testing.T) {
	kinds := map[string]map[string]observed{"zeek": zeekCases(), "nsg": nsgCases(), "routers": routerCases()}
	for kind, cases := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			names := slices.Sorted(maps.Keys(cases))
			lines, byClient := mixed(cases, names, 1)
			m := mapJSON(t, harness.File(t, "flows", []byte(strings.Join(lines, ""))))
			require.Len(t, m.Edges, len(cases))
			for _, e := range m.Edges {
				name := byClient[e.Source]
				want := cases[name]
				assert.InEpsilon(t, want.bytes, e.Network.Bytes, want.within, "%s: %d", name, e.Network.Bytes)
				assert.Equal(t, want.marks, marksOf(&e), name)
			}

			// The server settles between requests, so its earlier decisions must give way.
			server := harness.Serve(t)
			lines, _ = mixed(cases, names, 2)
			for request := range slices.Chunk(lines, len(lines)/5+1) {
				server.OK(http.MethodPost, "/v1/ingest", []byte(strings.Join(request, "")))
				server.OK(http.MethodPost, "/v1/ingest/settle", nil)
			}
			assert.Equal(t, m.Edges, server.Map().Edges)
		})
	}
}

func TestASecondSensorCountsOnceAfterARestart(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t)
	for _, ts := range []float64{noon + 0.1, noon - 0.1} {
		line := strings.ReplaceAll(zeekConn(ts, 40000, 100, 900, ""), "CLIENT", "10.0.0.1")
		server.OK(http.MethodPost, "/v1/ingest", []byte(line))
		assert.Equal(t, []string{"10.0.0.1 -> 10.9.0.1 [443] 1000"}, edges(server.Map()))
		require.Zero(t, server.Stop())
		server.Start()
	}
}

func TestTheLogsOfTwoSecurityGroupsCountOnce(t *testing.T) {
	t.Parallel()
	blob := func(group string) string {
		return harness.File(t, "PT1H.json", fmt.Appendf(nil, `{"records":[{"resourceId":%q,`+
			`"properties":{"Version":2,"flows":[{"flows":[{`+
			`"flowTuples":["%d,10.0.0.1,10.9.0.1,40000,443,T,O,A,E,2,100,2,900"]}]}]}}]}`, group, tenOClock))
	}
	assert.Equal(t, []string{"10.0.0.1 -> 10.9.0.1 [443] 1000"}, edges(mapJSON(t, blob("SUBNET"), blob("INTERFACE"))))
}

func TestARecordAtTheEndOfAWindowLeavesTheRangeAlone(t *testing.T) {
	t.Parallel()
	line := strings.ReplaceAll(zeekConn(noon-1, 40000, 100, 900, ""), "CLIENT", "10.0.0.1")
	m := mapJSON(t, harness.File(t, "conn.log", []byte(line)))
	assert.EqualValues(t, noon, m.To.Unix())
}

func TestAnAttemptThatTwoSensorsLogCountsOnce(t *testing.T) {
	t.Parallel()
	const attempt = `{"ts":%d.%d,"id.orig_h":%q,"id.orig_p":40000,"id.resp_h":"10.9.0.1","id.resp_p":22,` +
		`"proto":"tcp","conn_state":"S0","history":"S"}` + "\n"
	var log []byte
	for sensor := range 2 {
		log = fmt.Appendf(log, attempt, tenOClock, sensor, "10.0.0.1")
		log = fmt.Appendf(log, attempt, tenOClock, sensor, "203.0.113.9")
	}
	m := mapJSON(t, harness.File(t, "conn.log", log), "--denied")
	require.Len(t, m.Denied, 2)
	for _, denial := range m.Denied {
		assert.EqualValues(t, 1, denial.Attempts, denial.Source)
	}
}
