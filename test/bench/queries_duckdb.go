package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	loadEdges = `SET threads = 2;
CREATE TABLE named AS FROM read_csv('%s', header = false, columns = {win: 'INT', source: 'VARCHAR', target: 'VARCHAR'});
CREATE TYPE node AS ENUM (SELECT source FROM named UNION SELECT target FROM named);
CREATE TABLE windows AS SELECT win, source::node AS source, target::node AS target FROM named;
CREATE TABLE pairs AS SELECT DISTINCT source, target FROM windows;
`
	// recursiveQuery gives distances, and neither paths nor properties.
	recursiveQuery = `WITH RECURSIVE hour AS (%s), reached(id, distance) AS (
  SELECT '` + hub + `'::node, 0
  UNION SELECT source, distance + 1 FROM reached JOIN hour ON target = id WHERE distance < 3
) SELECT id, min(distance) FROM reached GROUP BY id HAVING min(distance) > 0;
`
)

// duckDBWalks is the time of DuckDB's blast radius from edges by window, as svcmap has them, and from pairs that were
// summed for that one hour beforehand.
type duckDBWalks struct {
	distances       map[string]int
	byWindow, pairs timings
	// cpu is the mean of byWindow's, in milliseconds.
	cpu float64
}

// edgesByWindow writes the server's own edges as CSV.
func edgesByWindow(t testing.TB, server *harness.Server, hour topology.Range) string {
	var rows strings.Builder
	for w := range hour.Windows() {
		var m servicemap.Map
		path := fmt.Sprintf("/v1/graph?from=%d&to=%d", w.Start().Unix(), (w + 1).Start().Unix())
		require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, path, nil)), &m))
		for _, edge := range m.Edges {
			fmt.Fprintf(&rows, "%d,%s,%s\n", w, edge.Source, edge.Target)
		}
	}
	return harness.File(t, "edges.csv", rows.String())
}

// duckDBBlastRadius repeats the queries inside one process, by whose own timer they are measured.
func (b *bench) duckDBBlastRadius(t testing.TB, server *harness.Server, samples int) duckDBWalks {
	start := simulator.Standard().Start
	hour := topology.RangeOf(start, start.Add(time.Hour))
	byWindow := fmt.Sprintf(recursiveQuery, fmt.Sprintf("SELECT source, target FROM windows WHERE win >= %d AND win < %d", hour.From, hour.To))
	cmd := exec.Command(b.duckdb, "-bail", "-csv", "-noheader")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(loadEdges, edgesByWindow(t, server, hour)) + byWindow + ".mode trash\n.timer on\n" +
		strings.Repeat(byWindow, samples) + strings.Repeat(fmt.Sprintf(recursiveQuery, "FROM pairs"), samples))
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%.1000s", output)

	distances := map[string]int{}
	for _, row := range regexp.MustCompile(`(?m)^(\S+),(\d)\r?$`).FindAllStringSubmatch(string(output), -1) {
		distances[row[1]] = int(row[2][0] - '0')
	}
	var took timings
	var cpu float64
	for i, timer := range regexp.MustCompile(`real \S+ user \S+ sys \S+`).FindAllString(string(output), -1) {
		var wall, user, system float64
		_, err := fmt.Sscanf(timer, "real %f user %f sys %f", &wall, &user, &system)
		require.NoError(t, err)
		took = append(took, wall*1000)
		if i < samples {
			cpu += (user + system) * 1000 / float64(samples)
		}
	}
	require.Len(t, took, 2*samples)
	return duckDBWalks{distances, took[:samples], took[samples:], cpu}
}
