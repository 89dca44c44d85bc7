package decider

import (
	"context"
	"net/netip"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
)

// A changed inventory names the addresses from catchUp before now until ahead after it.
const (
	catchUp = 24 * time.Hour
	ahead   = time.Hour
)

// review is an inventory, and the periods that it is tried on.
type review struct {
	inventory   *inventory.Inventory
	first, last topology.Period
}

// attribute tries the inventory on the periods that were asked about and, for a review, on the recent ones.
func (d *decider) attribute(
	ctx context.Context, update *decide.Update, asked map[topology.Period]bool, reviewing bool,
) error {
	current := d.env.Directory.Inventory()
	lookup := lookupIn(current)
	if d.question != decide.Holders || lookup == nil {
		return nil
	}
	try := func(p topology.Period) error {
		if err := d.need(ctx, decide.Reach(p)...); err != nil {
			return err
		}
		all := d.periods[p].attributed != current
		d.periods[p].attributed = current
		return update.Attribute(p, lookup, all)
	}
	for p := range asked {
		if err := try(p); err != nil {
			return err
		}
	}
	now := d.env.Now()
	recent := topology.RangeOf(now.Add(-catchUp), now.Add(ahead))
	due := review{current, recent.From.Period(), recent.To.Period()}
	if !reviewing || due == d.reviewed {
		return nil
	}
	for p := due.first; p <= due.last; p++ {
		if err := try(p); err != nil {
			return err
		}
	}
	d.reviewed = due
	return nil
}

// lookupIn returns nil for an inventory that names nothing.
func lookupIn(known *inventory.Inventory) decide.Lookup {
	if len(known.Services()) == 0 {
		return nil
	}
	return func(addr netip.Addr, network string, at int64) (claims []decide.Claim, until int64) {
		if holder, _, _ := known.Lookup(addr, network, at); holder != nil {
			claims = append(claims, claimOf(0, holder))
		}
		guests, until := known.Guests(addr, network, at)
		for port, guest := range guests {
			claims = append(claims, claimOf(port, guest))
		}
		return claims, until
	}
}

func claimOf(port uint16, holder *inventory.Holder) decide.Claim {
	endpoint := topology.NewEndpoint(holder.Kind, holder.Service, holder.Zone, holder.Network)
	return decide.Claim{Port: port, Holder: endpoint, Declared: holder.Ports}
}
