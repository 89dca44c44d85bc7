package main

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const leftOut = "-"

// input is records with a known map, which can take each way in.
type input struct {
	dir, file string
	records   uint64
	// args name the inventory, if there is one.
	args     []string
	messages func(testing.TB) iter.Seq[[]byte]
	check    func(*servicemap.Map) error
}

func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func printHead(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println("|" + strings.Repeat("---|", len(cells)))
}

// cell returns what is measured. A failure is printed and counted, and costs only this cell. Cells cannot nest.
func (b *bench) cell(measure func(testing.TB) string) (text string) {
	if !harness.Outside(func(t testing.TB) { text = measure(t) }) {
		b.missed++
		return "**failed**"
	}
	return text
}

// judged marks a figure whose answer was wrong.
func (b *bench) judged(figure string, wrong error) string {
	if wrong == nil {
		return figure
	}
	b.missed++
	fmt.Fprintln(os.Stderr, wrong)
	return figure + " **wrong**"
}

func (u usage) String() string { return fmt.Sprintf("%.2f / %.2f / %.0f", u.Wall, u.CPU, u.PeakMiB) }

func (b *bench) throughFile(in input) string {
	u, err := job{dir: in.dir, args: slices.Concat([]string{b.svcmap, "map", in.file, "--format", "json"}, in.args), check: decoded(in.check)}.measure()
	return b.judged(u.String(), err)
}

// throughHTTP sends the file with svcmap ingest, and leaves the members running.
func (b *bench) throughHTTP(t testing.TB, in input, count int) (string, []*harness.Server) {
	members := b.membersFor(t, in, count)
	began := time.Now()
	b.send(t, members[0], in.file, nil)
	return b.absorbed(t, in, members, time.Since(began).Seconds()), members
}

func (b *bench) throughKafka(t testing.TB, in input, count int) (string, []*harness.Server) {
	log := backlogOf(t, in.messages(t))
	if count == 1 { // which has no rebalance to wait for
		log.pause /= 10
	}
	members := b.membersFor(t, in, count, "--kafka", log.url())
	read := log.feed(members)
	stored := time.Now()
	settle(t, members[0])
	return b.absorbed(t, in, members, read+time.Since(stored).Seconds()), members
}

func (b *bench) membersFor(t testing.TB, in input, count int, args ...string) []*harness.Server {
	if count > 1 {
		args = append(args, clusterArgs(t)...)
	}
	return b.serveMany(t, count, append(args, in.args...)...)
}

// absorbed gives the members' CPU since their start and the highest peak among them, and checks their map.
func (b *bench) absorbed(t testing.TB, in input, members []*harness.Server, wall float64) string {
	u := usage{Wall: wall, PeakMiB: highestPeak(t, members)}
	_, u.CPU = metricOfEach(members, "process_cpu_seconds_total")
	return b.judged(u.String(), in.check(members[0].Map()))
}

func highestPeak(t testing.TB, members []*harness.Server) (peak float64) {
	for _, member := range members {
		peak = max(peak, peakMiB(t, member))
	}
	return peak
}

// way is throughHTTP or throughKafka.
type way func(testing.TB, input, int) (string, []*harness.Server)

// embedded measures a way into one server.
func (b *bench) embedded(through way, in input) string {
	return b.cell(func(t testing.TB) string {
		figure, _ := through(t, in, 1)
		return figure
	})
}
