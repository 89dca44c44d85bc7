package intermediary

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// checkpoints caches what an intermediary has stored of one period: its plan, and what it has sent.
type checkpoints struct {
	basis
	values map[string][]byte
	bytes  int
	// read holds, for each window that has been resolved, those on whose hops its edges rest.
	read map[topology.Window]topology.Range
}

func newCheckpoints(b basis) checkpoints {
	return checkpoints{basis: b, values: map[string][]byte{}, read: map[topology.Window]topology.Range{}}
}

// basis is what must stay the same for the cache to hold, besides the outline. Nobody else writes an intermediary's
// checkpoints unless it has had a hop with another, and a write that did not become durable ends the epoch.
type basis struct {
	lane  uint32
	epoch uint64
}

// get reads locations of one partition.
func (c *checkpoints) get(ctx context.Context, store sinks.Store, at ...layout.Location) ([][]byte, error) {
	keys := make([][]byte, len(at))
	values := make([][]byte, len(at))
	missing := false
	for i := range at {
		var known bool
		keys[i] = at[i].Key
		values[i], known = c.values[string(keys[i])]
		missing = missing || !known
	}
	if !missing {
		return values, nil
	}
	values, err := store.Get(ctx, at[0].Namespace, layout.ID(at[0].Partition), keys...)
	for i, value := range values {
		c.put(keys[i], value)
	}
	return values, err
}

func (c *checkpoints) note(output *messages.Output) {
	for _, write := range slices.Concat(output.First, output.Last) {
		c.put(write.Key, write.Value)
	}
}

func (c *checkpoints) put(key, value []byte) {
	const entryBytes = 64
	before, known := c.values[string(key)]
	if !known {
		c.bytes += entryBytes + len(key)
	}
	c.bytes += len(value) - len(before)
	c.values[string(key)] = value
}
