package summing

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// crossing is a machine's endpoint, and the machine of a pod that it logged traffic with.
type crossing struct {
	logger uint32
	other  topology.Machine
}

// between returns the holder of a record's end. If that is a machine which may stand in for one of its pods, and the other
// end is a pod elsewhere, it returns what topology.Between gives.
func (b *addressBook) between(holder uint32, other netip.Addr, r *flow.Record) uint32 {
	machine := b.endpoints.Values[holder]
	if !b.traits[holder].shared || !fact.IsMachine(machine.Name()) {
		return holder
	}
	pod, _, _ := b.inventory.Lookup(other, b.machines[holder], r.Start)
	if pod == nil || pod.Machine == "" || pod.Machine == machine.Name() {
		return holder
	}
	key := crossing{holder, topology.Machine{ID: pod.Machine, Zone: pod.Zone}}
	id, known := b.crossings[key]
	if !known {
		zone, _ := machine.Place()
		id = b.number(topology.Between(topology.Machine{ID: machine.Name(), Zone: zone}, key.other))
		b.crossings[key] = id
	}
	return id
}
