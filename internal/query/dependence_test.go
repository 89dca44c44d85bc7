package query

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// reaching returns the nodes with a path to "0" whose edges all pass a test.
func reaching(edges map[[2]string]*servicemap.FailedCalls, passes func(servicemap.Dependence) bool) map[string]bool {
	reached := map[string]bool{"0": true}
	for range len(edges) {
		for pair, failed := range edges {
			if reached[pair[0]] && passes(failed.Dependence()) {
				reached[pair[1]] = true
			}
		}
	}
	return reached
}

func TestDependenceFollowsAllPaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := &inquiry{failed: map[[2]string]*servicemap.FailedCalls{}}
		q.layers[calls.Trace].live = true
		callers := map[string]*messages.Peers{}
		node := rapid.Map(rapid.IntRange(0, 6), func(n int) string { return fmt.Sprint(n) })
		kinds := rapid.SampledFrom([]*servicemap.FailedCalls{nil, {Fatal: 2}, {Fatal: 50}, {Survived: 50}})
		for range rapid.IntRange(0, 14).Draw(t, "edges") {
			callee := node.Draw(t, "callee")
			caller := node.Draw(t, "caller")
			q.failed[[2]string{callee, caller}] = kinds.Draw(t, "failures")
			if callers[callee] == nil {
				callers[callee] = &messages.Peers{}
			}
			list := &callers[callee].Certain
			if rapid.Bool().Draw(t, "inferred") {
				list = &callers[callee].Inferred
			}
			*list = append(*list, string(endpointOf(caller, topology.Service).Bare()))
		}
		depth := rapid.IntRange(0, 3).Draw(t, "depth")
		walk, err := q.recordWalk(endpointOf("0", topology.Service).Bare(), depth, func(nodes []topology.Endpoint) (level []*messages.Peers, _ error) {
			for _, asked := range nodes {
				level = append(level, callers[asked.Node()])
			}
			return level, nil
		})
		require.NoError(t, err)

		hard := reaching(q.failed, func(d servicemap.Dependence) bool { return d == servicemap.Hard })
		exposed := reaching(q.failed, func(d servicemap.Dependence) bool { return d != servicemap.Survived })
		judged := q.dependences(walk)
		for _, step := range walk.steps[1:] {
			id := step.ID()
			got := judged[id].evidence.Dependence()
			if depth > 0 && got == servicemap.UnknownDependence {
				continue
			}
			require.Equal(t, hard[id], judged[id].verdict == servicemap.Hard, id)
			require.Equal(t, !exposed[id], judged[id].verdict == servicemap.Survived, id)
		}
	})
}
