package query

import (
	"math"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Order is the order of a map's edges, or of services. Any other than these is by name.
type Order string

// The orders that put the highest first. Only services have callers.
const (
	ByBytes     Order = "bytes"
	ByPackets   Order = "packets"
	ByRequests  Order = "requests"
	ByErrors    Order = "errors"
	ByErrorRate Order = "error-rate"
	ByLatency   Order = "latency"
	ByCallers   Order = "callers"
)

func nameKey(edge *servicemap.Edge) Key { return Key{First: edge.Source, Second: edge.Target} }

func (o Order) key(edge *servicemap.Edge) Key {
	key := nameKey(edge)
	key.Rank = o.rank(edge.Network, edge.Calls())
	return key
}

func (o Order) serviceKey(service *servicemap.RankedService) Key {
	if o == ByCallers {
		return Key{Rank: math.MaxUint64 - uint64(service.Callers), First: service.ID}
	}
	return Key{Rank: o.rank(service.Network, service.Calls()), First: service.ID}
}

// rank is the lower, the higher the measure is. The bits of floats that are not negative sort as the floats do.
func (o Order) rank(network *servicemap.Traffic, seen servicemap.CallBlocks) uint64 {
	var measure uint64
	switch {
	case o == ByBytes && network != nil:
		measure = network.Bytes
	case o == ByPackets && network != nil:
		measure = network.Packets
	case o == ByRequests:
		measure, _ = seen.Busiest()
	case o == ByErrors:
		errors, _ := seen.Failing()
		measure = math.Float64bits(errors)
	case o == ByErrorRate:
		_, failing := seen.Failing()
		measure = math.Float64bits(failing.ErrorRate())
	case o == ByLatency && seen.Latency() != nil:
		measure = math.Float64bits(seen.Latency().P99)
	}
	return math.MaxUint64 - measure
}
