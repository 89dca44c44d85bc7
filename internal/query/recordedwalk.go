package query

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/messages"
)

// recordedWalk can be walked again over some of its edges, with no further question.
type recordedWalk struct {
	steps traverse.Steps
	// peers holds those of the nodes that were asked. It stays empty without a call layer, which alone tells edges apart.
	peers map[string]*messages.Peers
}

func (q *inquiry) recordWalk(start topology.Endpoint, depth int, neighbours traverse.Neighbours) (w *recordedWalk, err error) {
	w = &recordedWalk{peers: map[string]*messages.Peers{}}
	w.steps, err = traverse.Walk(start, depth, func(nodes []topology.Endpoint) ([]*messages.Peers, error) {
		level, err := neighbours(nodes)
		if q.hasCalls() {
			for i := range level {
				w.peers[nodes[i].Node()] = level[i]
			}
		}
		return level, err
	})
	return w, err
}

// again follows only some pairs of node and peer.
func (w *recordedWalk) again(depth int, follows func(pair [2]string) bool) traverse.Steps {
	recorded := func(nodes []topology.Endpoint) (level []*messages.Peers, _ error) {
		for _, node := range nodes {
			known := w.peers[node.Node()]
			peers := slices.DeleteFunc(slices.Concat(known.GetCertain(), known.GetInferred()), func(peer string) bool {
				return !follows([2]string{node.Node(), topology.Endpoint(peer).Node()})
			})
			level = append(level, &messages.Peers{Certain: peers})
		}
		return level, nil
	}
	steps, _ := traverse.Walk(w.steps[0].Node, depth, recorded) // only its neighbours can fail
	return steps
}
