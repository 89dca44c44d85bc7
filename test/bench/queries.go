package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// The fleet's services have about ten callers each, so a hub is added from which three hops reach nearly all.
const (
	hub        = "shared-db"
	hubCallers = 400
	hubLog     = "hub.jsonl"
)

type namedQuery struct{ name, path string }

// fleetQueries lists the questions about the fleet's hour, the blast radius first.
func fleetQueries(d *dataset) []namedQuery {
	start := simulator.Standard().Start
	edge := d.truth.Edges[0]
	hour := fmt.Sprintf("from=%d&to=%d", start.Unix(), start.Add(time.Hour).Unix())
	pair := "source=" + url.QueryEscape(edge.Source) + "&target=" + url.QueryEscape(edge.Target) + "&" + hour
	half := start.Add(time.Hour / 2).Unix()
	return []namedQuery{
		{"blast radius, 3 hops", "/v1/services/" + hub + "/blast-radius?depth=3&" + hour},
		{"callers of the hub", "/v1/services/" + hub + "/callers?" + hour},
		{"dependencies, 2 hops", "/v1/services/-/dependencies?depth=2&service=" + url.QueryEscape(edge.Source) + "&" + hour},
		{"service", "/v1/services/" + hub + "?" + hour},
		{"paths", "/v1/paths?" + pair},
		{"explain", "/v1/explain?" + pair},
		{"history", "/v1/history?" + pair},
		{"search", "/v1/search?q=42&limit=50&" + hour},
		{"properties", "/v1/properties?" + hour},
		{"graph", "/v1/graph?" + hour},
		{"graph by tier", "/v1/graph?group_by=tier&" + hour},
		{"top edges", "/v1/top-edges?" + hour},
		{"cycles", "/v1/cycles?" + hour},
		{"tier inversions", "/v1/tier-inversions?" + hour},
		{"diff", fmt.Sprintf("/v1/diff?from=%d&to=%d", half, start.Add(time.Hour).Unix())},
	}
}

// queriesBlast times the blast radius beside DuckDB's.
func queriesBlast(b *bench) error {
	return b.onFleet(func(d *dataset, s *site) { b.compareBlastRadius(s.t, s, fleetQueries(d)[0].path) })
}

// queriesAll times each query through HTTP, to the last byte.
func queriesAll(b *bench) error {
	return b.onFleet(func(d *dataset, s *site) { s.report(fleetQueries(d), b.runs) })
}

// onFleet runs something against members that hold the fleet's hour.
func (b *bench) onFleet(run func(*dataset, *site)) error { return b.onSite(b.querySite, run) }

func (b *bench) onSite(start func(testing.TB, *dataset) *site, run func(*dataset, *site)) error {
	d, err := b.dataset(standard(b.ingestRecords), plainLog)
	if err != nil {
		return err
	}
	if err := d.cache(hubLog, d.writeHub); err != nil {
		return err
	}
	return once(func(t testing.TB) {
		site := start(t, d)
		for _, log := range []string{plainLog, hubLog} {
			b.send(t, site.members[0], filepath.Join(d.dir, log), nil)
		}
		run(d, site)
	})
}

func (d *dataset) writeHub(w io.Writer) error {
	var log bytes.Buffer
	called := map[string]bool{}
	for _, edge := range d.truth.Edges {
		if n := len(called); n < hubCallers && !called[edge.Source] {
			called[edge.Source] = true
			fmt.Fprintf(&log, `{"time":%d,"src":"172.30.%d.%d","src_name":%q,"dst":"172.30.255.1","dst_name":%q,"src_port":40000,"dst_port":5432,"opener":"src","bytes":1000}`+"\n",
				simulator.Standard().Start.Unix(), n/250, 1+n%250, edge.Source, hub)
		}
	}
	_, err := log.WriteTo(w)
	return err
}

// querySite starts a server, unless -members names running ones.
func (b *bench) querySite(t testing.TB, d *dataset) *site {
	s := &site{t: t, restartable: b.members == ""}
	if s.restartable {
		s.members = append(s.members, b.serveFleet(t, d))
	}
	for _, address := range strings.FieldsFunc(b.members, func(r rune) bool { return r == ',' }) {
		member := harness.NewServer(t)
		member.URL = strings.TrimSpace(address)
		s.members = append(s.members, member)
	}
	return s
}

func (b *bench) compareBlastRadius(t testing.TB, s *site, path string) {
	var radius servicemap.BlastRadius
	require.NoError(t, json.Unmarshal([]byte(s.members[0].OK(http.MethodGet, path, nil)), &radius))
	require.Len(t, radius.Affected, radius.Total)
	distances := map[string]int{}
	for _, node := range radius.Affected {
		distances[node.ID] = node.Distance
	}
	samples := samplesPerRun * b.runs
	theirs := b.duckDBBlastRadius(t, s.members[0], samples)
	require.True(t, maps.Equal(theirs.distances, distances), "DuckDB and svcmap disagree on the distances")
	s.time(path)
	before := s.cpu()
	ours := s.warm(path, samples)
	fmt.Printf("  CPU for each query: svcmap %.1f ms, DuckDB %.1f ms\n", (s.cpu()-before)/float64(len(ours)+1), theirs.cpu)
	fmt.Printf("  three hops reach %d services; p50 / p99 in ms: svcmap %s, DuckDB %s, DuckDB on pairs summed beforehand %s\n",
		radius.Total, ours, theirs.byWindow, theirs.pairs)
	b.atMost("blast radius over DuckDB's, p50", ours.quantile(0.5)/theirs.byWindow.quantile(0.5), 1)
}
