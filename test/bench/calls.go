package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// A shop of so many services, with a few busy edges and many quiet ones.
const shopServices, shopInstances, shopEdges = 100, 3, 500

// loggedCall is one request in that shop.
type loggedCall struct {
	number, caller, callee, status, millis int
	client, upstream                       string
	at                                     time.Time
}

func shopAddress(service, instance int) string { return fmt.Sprintf("10.1.%d.%d", service, instance+1) }

// shopCalls gives those of an hour, in order.
func shopCalls(count int) iter.Seq[loggedCall] {
	return func(yield func(loggedCall) bool) {
		random := rand.New(rand.NewPCG(17, 0))
		popular := rand.NewZipf(random, 1.1, 4, shopEdges-1)
		start := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
		for n := range count {
			edge := int(popular.Uint64())
			c := loggedCall{number: n + 1, caller: edge % shopServices, status: 200, at: start.Add(time.Hour / time.Duration(count) * time.Duration(n))}
			c.callee = (c.caller + 1 + edge/shopServices*7) % shopServices
			c.client = shopAddress(c.caller, random.IntN(shopInstances))
			c.upstream = shopAddress(c.callee, random.IntN(shopInstances))
			c.millis = 1 + int(math.Exp(2+float64(edge%4)+random.NormFloat64()/2))
			if random.IntN(50) == 0 {
				c.status = []int{404, 500}[random.IntN(2)]
			}
			if !yield(c) {
				return
			}
		}
	}
}

func writeShopInventory(w io.Writer) error {
	rows := [][]string{{"address", "service"}}
	for n := range shopServices * shopInstances {
		rows = append(rows, []string{shopAddress(n/shopInstances, n%shopInstances), fmt.Sprint("s", n/shopInstances)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// callFormat is a way of writing calls, and how DuckDB makes edges of them.
type callFormat struct {
	name  string
	calls int
	write func(w io.Writer, c loggedCall)
	// query reads the file "calls", and gives the count of each edge in its third column.
	query string
}

func callBenchmarks() (all []benchmark) {
	for _, f := range append(logFormats(), indexFormats()...) {
		all = append(all, benchmark{"read-" + f.name, f.compare})
	}
	return all
}

func (f callFormat) compare(b *bench) error {
	d := &dataset{dir: filepath.Join(b.data, "calls", f.name)}
	write := func(w io.Writer) error {
		out := bufio.NewWriter(w)
		for c := range shopCalls(f.calls) {
			f.write(out, c)
		}
		return out.Flush()
	}
	if err := errors.Join(os.MkdirAll(d.dir, 0o755), d.cache(inventoryFile, writeShopInventory), d.cache("calls", write)); err != nil {
		return err
	}
	peer := job{name: "DuckDB", dir: d.dir, args: []string{b.duckdb, "-bail", "-csv", "-noheader", "-c", f.query}, check: f.checkRows}
	ours := job{
		name: fmt.Sprintf("svcmap, %d calls", f.calls), dir: d.dir, check: decoded(f.checkMap),
		args: []string{b.svcmap, "map", "calls", "--inventory", inventoryFile, "--format", "json"},
	}
	results, err := medians(b.runs, peer, ours)
	if err != nil {
		return err
	}
	b.atLeast("speed over DuckDB's, by wall time", results[0].Wall/results[1].Wall, 1)
	b.atLeast("speed over DuckDB's, by CPU time", results[0].CPU/results[1].CPU, 1)
	return nil
}

func (f callFormat) expect(edges int, calls uint64) error {
	if edges != shopEdges || calls != uint64(f.calls) {
		return fmt.Errorf("%d edges with %d calls, want %d with %d", edges, calls, shopEdges, f.calls)
	}
	return nil
}

func (f callFormat) checkRows(output []byte) error {
	rows, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	var calls uint64
	for _, row := range rows {
		n, _ := strconv.ParseUint(row[2], 10, 64) // the sum shows a fault
		calls += n
	}
	return errors.Join(err, f.expect(len(rows), calls))
}

// checkMap counts a flow's packet as a call.
func (f callFormat) checkMap(m *servicemap.Map) error {
	var calls uint64
	for _, e := range m.Edges {
		requests, _ := e.Calls().Busiest()
		calls += requests
		if e.Network != nil {
			calls += e.Network.Packets
		}
	}
	return f.expect(len(m.Edges), calls)
}
