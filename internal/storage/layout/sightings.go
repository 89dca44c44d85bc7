package layout

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const sightingsTag = 'g'

// Sightings is where a shard of the IPC layer notes which targets gave samples in a period. It appends to the key.
func Sightings(shard uint32, p topology.Period) Location {
	key := number(number([]byte{sightingsTag}, uint32(p)), shard)
	return Location{namespaces[calls.IPC][windows], int(shard) % Partitions, key[:len(key):len(key)]}
}
