package judge

import (
	"context"
	"net/netip"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/sinks"
)

func attribute(unnamed *topology.Unnamed, inv *inventory.Inventory) (latest topology.Window, news bool) {
	if len(inv.Services()) == 0 {
		return 0, false
	}
	return unnamed.Attribute(func(addr netip.Addr, network string, at int64) (topology.Endpoint, []uint16, int64) {
		holder, _, until := inv.Lookup(addr, network, at)
		if holder == nil {
			return "", nil, until
		}
		return topology.NewEndpoint(holder.Kind, holder.Service, holder.Zone, holder.Network), holder.Ports, until
	})
}

// Attributable returns a window of each period in the span that has an address which the inventory could now name.
// The judge attributes a whole period whenever it learns one of its windows.
func Attributable(ctx context.Context, store sinks.Store, inv *inventory.Inventory, span topology.Span) ([]topology.Window, error) {
	var windows []topology.Window
	for p := span.From.Period(); p <= (span.To - 1).Period(); p++ {
		unnamed, err := readUnnamed(ctx, store, p)
		if err != nil {
			return nil, err
		}
		if w, news := attribute(unnamed, inv); news {
			windows = append(windows, w)
		}
	}
	return windows, nil
}
