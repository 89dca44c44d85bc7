package layout

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const summaryTag = 'x'

// Summary is where a shard keeps what it needs to recognise a period's expired spans or samples. It may append to the
// key, to keep several values.
func Summary(layer calls.Layer, shard uint32, p topology.Period) Location {
	key := number(number([]byte{summaryTag}, uint32(p)), shard)
	return Location{namespaces[layer][catalog], int(shard) % Partitions, key[:len(key):len(key)]}
}
