//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	gaugePause = 2 * time.Second
	// leastFlat is the shortest run that is judged: in a shorter one, the caches are still filling.
	leastFlat = 20 * time.Minute
	// mostGrowth allows for the actors that move to and from the survivor.
	mostGrowth = 1.15
)

// metrics is one scrape, by each series' name and labels.
type metrics map[string]float64

func (m *member) metrics(ctx context.Context) (metrics, error) {
	text, err := m.get(ctx, "/metrics")
	all := metrics{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) == 2 {
			all[words[0]], _ = strconv.ParseFloat(words[1], 64) // what is no number is not asked for
		}
	}
	return all, err
}

// resource is something that must not grow.
type resource struct {
	name, metric string
	scale        float64
}

func resources() []resource {
	return []resource{
		// The collector's goal is twice what the last collection left.
		{"heap after GC, MB", "go_memstats_next_gc_bytes", 0.5e-6},
		{"resident, MB", "process_resident_memory_bytes", 1e-6},
		{"goroutines", "go_goroutines", 1},
		{"open files", "process_open_fds", 1},
	}
}

// gauges samples the members all through a run.
type gauges struct {
	*cluster
	// thirds holds the survivor's samples.
	thirds [3][]metrics
	// folded holds, for each member, the rows that each of its processes compacted, by the process's start.
	folded [mostMembers]map[float64]float64
}

// logSurvivor lets a long run be watched.
func (g *gauges) logSurvivor() {
	if now, err := g.survivor.metrics(g.t.Context()); err == nil {
		line := fmt.Sprintf("uncompacted periods: %.0f", now[uncompacted])
		for _, r := range resources() {
			line += fmt.Sprintf("; %s: %.0f", r.name, now[r.metric]*r.scale)
		}
		g.t.Log(line)
	}
}

func (g *gauges) follow() (stop func()) {
	var steps []func(context.Context)
	began := time.Now()
	for n, m := range g.members {
		g.folded[n] = map[float64]float64{}
		steps = append(steps, func(ctx context.Context) {
			now, err := m.metrics(ctx)
			if err != nil {
				return
			}
			g.folded[n][now["process_start_time_seconds"]] = now[compactorRows]
			third := min(3*time.Since(began) / *soakFlag, 2)
			if m == g.survivor {
				g.thirds[third] = append(g.thirds[third], now)
			}
		})
	}
	return g.repeat(gaugePause, steps...)
}

// spread returns the least, the median and the greatest of the samples.
func (r resource) spread(samples []metrics) (least, median, most float64) {
	var values []float64
	for _, sample := range samples {
		values = append(values, sample[r.metric]*r.scale)
	}
	slices.Sort(values)
	return values[0], values[len(values)/2], values[len(values)-1]
}

// assertFlat compares the last third of the run with the middle one. The first is for the caches to fill.
func (g *gauges) assertFlat() {
	table := "the member that ran throughout, as median (least to most) in each third:"
	for _, r := range resources() {
		var medians [3]float64
		table += fmt.Sprintf("\n%-18s", r.name)
		for n, samples := range g.thirds {
			require.NotEmpty(g.t, samples)
			least, median, most := r.spread(samples)
			medians[n] = median
			table += fmt.Sprintf("%24s", fmt.Sprintf("%.1f (%.0f to %.0f)", median, least, most))
		}
		if *soakFlag >= leastFlat {
			assert.LessOrEqual(g.t, medians[2], medians[1]*mostGrowth, "%s grew", r.name)
		}
	}
	g.t.Log(table)
}
