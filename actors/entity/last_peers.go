package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

const peerWeight = 32

// lastPeers is the last answer about one side's peers, which holds until a sheet changes. The questions of an incident
// share a range, and a traversal would otherwise spend its time on the cache misses of every entity's sheets.
type lastPeers struct {
	selection *messages.Selection
	peers     *messages.Peers
	weight    int
}

func (e *entity) rememberedPeers(ctx context.Context, m *messages.GetPeers) (*messages.Peers, error) {
	last := &e.lastPeers[sideOf(m.Selection)]
	if last.peers == nil || !sameSelection(last.selection, m.Selection) {
		peers, err := e.peers(ctx, m)
		if err != nil {
			return nil, err
		}
		peers.Certain = packed(peers.Certain)
		peers.Inferred = packed(peers.Inferred)
		peers.Monitoring = packed(peers.Monitoring)
		count := cap(peers.Certain) + cap(peers.Inferred) + cap(peers.Monitoring)
		*last = lastPeers{selection: m.Selection, peers: peers, weight: peerWeight * count}
		return peers, nil
	}
	var properties *messages.Properties
	if m.At != nil {
		var err error
		if properties, err = e.propertiesAt(ctx, *m.At); err != nil {
			return nil, err
		}
	}
	if properties != last.peers.Properties {
		last.peers = &messages.Peers{
			Certain: last.peers.Certain, Inferred: last.peers.Inferred, ReadBytes: last.peers.ReadBytes,
			Monitoring: last.peers.Monitoring, Properties: properties,
		}
	}
	return last.peers, nil
}

func sameSelection(a, b *messages.Selection) bool {
	return a.From == b.From && a.To == b.To && a.View == b.View && slotsOf(a) == slotsOf(b)
}

// packed puts the distinct names side by side in memory.
func packed(names []string) []string {
	slices.Sort(names)
	names = slices.Clone(slices.Compact(names))
	topology.Pack(names)
	return names
}
