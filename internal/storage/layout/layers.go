package layout

import (
	"encoding/binary"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/messages"
)

// The namespaces that each layer has, after its name and an underscore.
const (
	windows = iota
	links
	checkpoints
	catalog
)

var namespaces = [calls.Layers][4]string{
	calls.Network: {Windows, Links, Checkpoints, Catalog},
	calls.IPC:     {"ipc_windows", "ipc_links", "ipc_memos", "ipc_catalog"},
	calls.Trace:   {"trace_windows", "trace_links", "trace_memos", "trace_catalog"},
}

// State is where a shard keeps what it has merged. It may append to the key, to keep several values.
func State(at *messages.WindowShard) Location { return ofShard(windows, 'w', at) }

// InRound is where one round's addition to a location is kept.
func InRound(at Location, round uint64) Location {
	at.Key = binary.BigEndian.AppendUint64(slices.Clip(at.Key), round)
	return at
}

// Namespaces lists those of a layer.
func Namespaces(layer calls.Layer) []string { return slices.Clone(namespaces[layer][:]) }

// WrittenBy lists the namespaces that a stage's lanes write through the persistence actors.
func WrittenBy(stage Stage) []string {
	switch stage {
	case Intermediaries:
		return []string{Links, Checkpoints}
	case Stage(calls.Network):
		return []string{Windows, Links, Catalog}
	}
	return Namespaces(stage.Layer())
}

// LayerOfLinks reports whether a namespace holds sheets, and of which layer.
func LayerOfLinks(namespace string) (calls.Layer, bool) {
	for layer, names := range namespaces {
		if names[links] == namespace {
			return calls.Layer(layer), true
		}
	}
	return 0, false
}

// Published is where a shard keeps which entities it told of its window.
func Published(at *messages.WindowShard) Location { return ofShard(checkpoints, 'p', at) }

func ofShard(namespace int, tag byte, at *messages.WindowShard) Location {
	key := number(number([]byte{tag}, at.Window), at.Shard)
	return Location{namespaces[at.Layer][namespace], int(at.Window+7*at.Shard) % Partitions, key[:len(key):len(key)]}
}
