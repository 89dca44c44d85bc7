package export

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// reported is the requests of one edge in each window.
type reported map[topology.Window]uint64

func (r reported) read(span topology.Range) ([]calls.Edge, error) {
	edge := calls.Edge{Caller: calls.Node(topology.Service, "a"), Callee: calls.Node(topology.Service, "b")}
	for w := span.From; w < span.To; w++ {
		edge.Requests += r[w]
	}
	half := edge // the other layer saw some of the same calls
	half.Requests /= 2
	return []calls.Edge{half, edge}, nil
}

func (c *Counters) requests() float64 {
	if edge := c.edges[series{client: "a", server: "b"}]; edge != nil {
		return edge.total[atRequests]
	}
	return 0
}

func TestCountersCountEachRequestOnceAndNeverFall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c Counters
		now := topology.Window(1000)
		all := reported{999: 50}
		exact := true
		sum := 0.0
		require.NoError(t, c.Update(now.Start(), all.read))
		for range rapid.IntRange(1, 60).Draw(t, "scrapes") {
			now += topology.Window(rapid.IntRange(0, 5).Draw(t, "windows"))
			n := rapid.Uint64Range(1, 100).Draw(t, "requests")
			late := topology.Window(rapid.IntRange(0, lateWindows).Draw(t, "late"))
			all[now-late] += n
			sum += float64(n)
			switch rapid.IntRange(0, 30).Draw(t, "mishap") {
			case 28:
				all[now-1] /= 2
				exact = false
			case 29:
				c.Pause()
				exact = false
			case 30:
				failing := func(topology.Range) ([]calls.Edge, error) { return nil, errors.New("unreachable") }
				require.Error(t, c.Update(now.Start(), failing))
			}
			before := c.requests()
			require.NoError(t, c.Update(now.Start(), all.read))
			require.GreaterOrEqual(t, c.requests(), before)
			require.LessOrEqual(t, c.requests(), sum)
			if exact {
				require.InDelta(t, sum, c.requests(), 0)
			}
		}
	})
}

func TestAnIdleEdgeIsForgotten(t *testing.T) {
	var c Counters
	for now := topology.Window(1000); now < 1040; now++ {
		require.NoError(t, c.Update(now.Start(), reported{1000: 5}.read))
		require.Equal(t, now < 1036, len(c.edges) == 1, now)
	}
}
