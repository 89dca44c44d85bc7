package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// probe is one record, and the edge on which its bytes must show.
type probe struct {
	record         []byte
	source, target string
	// busySource says that the source has too many dependencies to list.
	busySource bool
}

// secondsUntilVisible sends the record, and asks until the edge has grown. Nothing that it asks drives the work.
func (p probe) secondsUntilVisible(t testing.TB, server *harness.Server) float64 {
	const patience = 2 * time.Minute
	before := p.bytesShown(t, server)
	began := time.Now()
	server.OK(http.MethodPost, "/v1/ingest", p.record)
	for p.bytesShown(t, server) <= before {
		require.Less(t, time.Since(began), patience, "%s -> %s does not show", p.source, p.target)
		time.Sleep(20 * time.Millisecond)
	}
	return time.Since(began).Seconds()
}

// bytesShown asks about the end that has few edges, so that the answer is one short page.
func (p probe) bytesShown(t testing.TB, server *harness.Server) uint64 {
	path := "/v1/services/" + url.PathEscape(p.source) + "/dependencies?from=-1h"
	if p.busySource {
		path = "/v1/services/" + url.PathEscape(p.target) + "/callers?from=-1h"
	}
	answer, err := server.Try(http.MethodGet, path, nil, nil)
	require.NoError(t, err)
	if answer.Status != http.StatusOK {
		return 0
	}
	var shown struct{ Edges []servicemap.Edge }
	require.NoError(t, json.Unmarshal([]byte(answer.Body), &shown))
	for _, edge := range shown.Edges {
		if edge.Source == p.source && edge.Target == p.target && edge.Network != nil {
			return edge.Network.Bytes
		}
	}
	return 0
}

// delays sends probes one after another. The pauses differ, so that probes fall at any point between rounds.
func delays(t testing.TB, server *harness.Server, count int, next func() probe) (seconds []float64) {
	for i := range count {
		time.Sleep(time.Duration(i*370%1000) * time.Millisecond)
		seconds = append(seconds, next().secondsUntilVisible(t, server))
	}
	return seconds
}

func (b *bench) visibleWithin(what string, seconds []float64, target float64) {
	slices.Sort(seconds)
	worst := seconds[len(seconds)-1]
	b.verdict(worst <= target, "%s: visible after %.2f s, at worst %.2f s of %d, target at most %g s",
		what, seconds[len(seconds)/2], worst, len(seconds), target)
}

// awsLine is traffic to port 443 that the caller's interface logged.
func awsLine(source, target string, sourcePort int, at time.Time) []byte {
	const format = "2 1 eni-%s %[1]s %s %d 443 6 1 100 %d %[4]d ACCEPT OK\n"
	return fmt.Appendf(nil, format, source, target, sourcePort, at.Unix())
}

// privateAddress gives each number below 16 million an address of its own.
func privateAddress(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255) }

// lastWindow is the start of the latest window that has ended. All its times are past, however long a run takes.
func lastWindow() time.Time { return time.Now().Truncate(5 * time.Minute).Add(-5 * time.Minute) }
