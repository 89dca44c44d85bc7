package export

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// bucketBounds is in seconds.
var bucketBounds = [...]float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}

// The places in a tally. The buckets do not include those below them, and the last has no bound.
const (
	atRequests = iota
	atFailed
	atSeconds
	atBuckets
)

// tally is an edge's counts, weighted for sampling.
type tally [atBuckets + len(bucketBounds) + 1]float64

// series is the labels of an edge.
type series struct{ client, server, connection string }

func seriesOf(client, server, serverKind string, anyQueue bool) series {
	s := series{client: validText(client), server: validText(server)}
	switch {
	case anyQueue:
		s.connection = "messaging_system"
	case serverKind == topology.Database.String():
		s.connection = "database"
	}
	return s
}

// talliesOf takes the edges of several layers, and keeps for each pair the layer that saw most.
func talliesOf(edges []calls.Edge) map[series]tally {
	tallies := make(map[series]tally, len(edges))
	middles := binMiddles{}
	for i := range edges {
		edge := &edges[i]
		queued := edge.Caller.Kind() == topology.Queue || edge.Callee.Kind() == topology.Queue
		key := seriesOf(edge.Caller.Node(), edge.Callee.Node(), edge.Callee.Kind().String(), queued)
		if t := tallyOf(&edge.Stats, middles); t[atRequests] > tallies[key][atRequests] {
			tallies[key] = t
		}
	}
	return tallies
}

func tallyOf(stats *calls.Stats, middles binMiddles) (t tally) {
	estimated, _ := stats.Estimated()
	weight := float64(estimated) / float64(max(stats.Requests, 1))
	t[atRequests] = float64(estimated)
	t[atFailed] = weight * float64(stats.Errors)
	call := calls.Encode(calls.Key{}, stats)
	for i, n := range call.Bins {
		seconds := middles.of(call.FirstBin + uint32(i))
		bucket, _ := slices.BinarySearch(bucketBounds[:], seconds)
		t[atBuckets+bucket] += weight * float64(n)
		t[atSeconds] += weight * float64(n) * seconds
	}
	return t
}

// binMiddles holds the seconds that each bin of a stored histogram stands for.
type binMiddles map[uint32]float64

func (m binMiddles) of(bin uint32) float64 {
	if _, known := m[bin]; !known {
		var alone calls.Stats
		alone.AddDetails(&messages.Call{FirstBin: bin, Bins: []uint64{1}})
		m[bin] = alone.Latency.Quantile(1).Seconds()
	}
	return m[bin]
}
