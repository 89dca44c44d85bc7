package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// grid collects cells, and prints its rows and columns in the order in which they came.
type grid struct {
	rows, columns []string
	cells         map[[2]string]string
}

func (g *grid) set(row, column, cell string) {
	if g.cells == nil {
		g.cells = map[[2]string]string{}
	}
	if !slices.Contains(g.rows, row) {
		g.rows = append(g.rows, row)
	}
	if !slices.Contains(g.columns, column) {
		g.columns = append(g.columns, column)
	}
	g.cells[[2]string{row, column}] = cell
}

func (g *grid) print(legend string) {
	fmt.Printf("\n%s\n", legend)
	printHead(append([]string{""}, g.columns...)...)
	for _, row := range g.rows {
		cells := []string{row}
		for _, column := range g.columns {
			cells = append(cells, cmp.Or(g.cells[[2]string{row, column}], leftOut))
		}
		printRow(cells...)
	}
}

// fleetTables has a column for each fleet and number of members.
type fleetTables struct {
	ingest, queries, page grid
	deadline              time.Time
}

func (f *fleetTables) late() bool { return time.Now().After(f.deadline) }

// tableFleets takes each shape in, and asks it every question.
func tableFleets(b *bench) error {
	tables := fleetTables{deadline: time.Now().Add(b.tableTime)}
	for _, s := range shapes() {
		if b.rows.MatchString(s.name) && !tables.late() {
			began := time.Now()
			var sc *scene
			if err := once(func(t testing.TB) { sc = b.scene(t, s) }); err != nil {
				return err
			}
			b.measureShape(s, sc, &tables)
			fmt.Fprintf(os.Stderr, "  %s took %.0f s\n", s.name, time.Since(began).Seconds())
		}
	}
	tables.ingest.print("One hour of AWS logs, with the default `--memory 1GiB`. All but `outside`, which has no inventory and a million public " +
		"addresses, have three zones and a tenth of their edges through intermediaries. " + cellLegend)
	tables.queries.print("Milliseconds over the hour: HTTP, to the last byte of the first page / the CLI, which prints all pages. " +
		"HTTP is the best of up to three. † marks the answers that are checked against the truth.")
	tables.page.print("The page in Chromium, in milliseconds, one run.")
	fmt.Println("\nLeft out: the cells with a dash; three members on other fleets; the questions about traces, for which these fleets have none.")
	if tables.late() {
		fmt.Println("So was all that had not begun when -table-time ran out.")
	}
	return nil
}

func (b *bench) measureShape(s shape, sc *scene, tables *fleetTables) {
	set := func(row, cell string) { tables.ingest.set(row, s.name, cell) }
	set("services / edges / callers of the hub", fmt.Sprintf("%d / %d / %d", s.services, len(sc.truth.Edges), s.hubCallers))
	set("records", fmt.Sprint(sc.truth.Records))
	set("file", b.throughFile(sc.input))
	b.measureSite(s.name, sc, 1, tables)
	if s.kafka {
		set("Kafka", b.embedded(b.throughKafka, sc.input))
	}
	if s.three {
		column := s.name + ", three members"
		b.measureSite(column, sc, clusterSize, tables)
		tables.ingest.set("Kafka", column, b.cell(func(t testing.TB) string {
			figure, _ := b.throughKafka(t, sc.input, clusterSize)
			return figure
		}))
	}
}

func (b *bench) measureSite(column string, sc *scene, count int, tables *fleetTables) {
	tables.ingest.set("HTTP", column, "")
	tables.ingest.set("peak MiB after the queries", column, b.cell(func(t testing.TB) string {
		figure, members := b.throughHTTP(t, sc.input, count)
		tables.ingest.set("HTTP", column, figure)
		for _, q := range sc.questions() {
			if tables.late() {
				return leftOut
			}
			tables.queries.set(q.title(), column, b.ask(t, members[len(members)-1], sc, q))
		}
		b.timePage(t, members[0], sc, func(step, cell string) { tables.page.set(step, column, cell) })
		peak := highestPeak(t, members)
		tables.ingest.set("live: seconds until visible / CPU seconds for each", column, sc.live(t, members))
		return fmt.Sprintf("%.0f", peak)
	}))
}

// live sends the last seconds of the log again, one at a time, and gives the medians.
func (sc *scene) live(t testing.TB, members []*harness.Server) string {
	const seconds = 3
	lines := lastLines(t, sc.file, seconds*(sc.fleet.Len()/3600))
	var rounds []usage
	for second := range slices.Chunk(lines, len(lines)/seconds) {
		_, before := metricOfEach(members, "process_cpu_seconds_total")
		began := time.Now()
		members[0].OK(http.MethodPost, "/v1/ingest?wait=true", slices.Concat(second...))
		wall := time.Since(began).Seconds()
		_, after := metricOfEach(members, "process_cpu_seconds_total")
		rounds = append(rounds, usage{Wall: wall, CPU: after - before})
	}
	return fmt.Sprintf("%.2f / %.2f", median(rounds, func(u usage) float64 { return u.Wall }), median(rounds, func(u usage) float64 { return u.CPU }))
}

func lastLines(t testing.TB, path string, count int) [][]byte {
	const longestLine = 200
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	_, err = file.Seek(-int64(count*longestLine), io.SeekEnd)
	require.NoError(t, err)
	tail, err := io.ReadAll(file)
	require.NoError(t, err)
	lines := slices.Collect(bytes.Lines(tail))
	return lines[len(lines)-count:]
}

func (b *bench) timePage(t testing.TB, server *harness.Server, sc *scene, set func(step, cell string)) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	script := exec.CommandContext(ctx, "node", filepath.Join(harness.Root(), "test", "browser", "measure.js"), server.URL, sc.hub, fmt.Sprint(sc.to.Unix()))
	script.Stderr = os.Stderr
	output, err := script.Output()
	for line := range strings.Lines(string(output)) {
		step, took, _ := strings.Cut(strings.TrimSpace(line), "\t")
		set(step, took)
	}
	if err != nil {
		set("other steps", b.judged("", fmt.Errorf("the page: %w", err)))
	}
}
