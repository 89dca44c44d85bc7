// Package layout says where each thing is stored. docs/storage.md describes it; a change needs a new format version.
package layout

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// The namespaces that all layers share, and those of the network layer.
const (
	Control     = "control"
	Properties  = "properties"
	Segments    = "segments"
	Windows     = "network_windows"
	Links       = "network_links"
	Checkpoints = "network_memos"
	Catalog     = "network_catalog"
)

// The numbers of ids in Segments, and in the namespaces that persistence actors write.
const (
	Inboxes    = 8
	Partitions = 32
)

// Location is a place in the store.
type Location struct {
	Namespace string
	Partition int
	Key       []byte
}

// ID is the store's id for a partition or an inbox.
func ID(partition int) string { return strconv.Itoa(partition) }

// The keys by which a persistence actor guards its partition. No other key starts with a zero.
const (
	// Format1Fence holds the last round of format 1 that wrote there.
	Format1Fence = "\x00"
	// Stamp changes with each write.
	Stamp = "\x00\x01"
	// Fence holds the latest epoch of each lane.
	Fence = "\x00\x02"
)

// Ledger is where a store's number of shards is.
func Ledger() Location { return Location{Namespace: Control, Key: []byte("ledger")} }

// HistorySettings is where the retention and the known time are.
func HistorySettings() Location { return Location{Namespace: Control, Key: []byte("history")} }

// BlobsPlace is where the name of the last --blobs is.
func BlobsPlace() Location { return Location{Namespace: Control, Key: []byte("blobs")} }

// Sheet is where an entity keeps what one origin knows of it in one window.
func Sheet(layer calls.Layer, node string, w topology.Window, origin string) Location {
	at := named(namespaces[layer][links], 'e', node, 4+len(origin))
	at.Key = append(number(at.Key, uint32(w)), origin...)
	return at
}

// SheetOf reads the key of a sheet.
func SheetOf(key []byte) (node string, w topology.Window, origin string) {
	name, rest, _ := bytes.Cut(key[1:], []byte{0})
	return string(name), topology.Window(binary.BigEndian.Uint32(rest)), string(rest[4:])
}

// PropertyChanges is the prefix of a node's history of properties.
func PropertyChanges(node string) Location { return named(Properties, 'p', node, 8) }

// PropertyChange is where a node keeps the properties that changed at a time in Unix milliseconds.
func PropertyChange(node string, at int64) Location {
	location := PropertyChanges(node)
	location.Key = binary.BigEndian.AppendUint64(location.Key, uint64(at))
	return location
}

// NodeOf reads the node from the key of a sheet or of a property change.
func NodeOf(key []byte) string { return string(key[1:bytes.IndexByte(key, 0)]) }

// IsSheet reports whether a key among a layer's links is that of a sheet.
func IsSheet(key []byte) bool { return key[0] == 'e' }

// TimeOf reads the time from the key of a property change.
func TimeOf(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

// Plan is where an intermediary keeps the fingerprint of its plan for a period.
func Plan(node string, p topology.Period) Location {
	return dated(Checkpoints, []byte{'f'}, p.Range().From, node)
}

// Sent is where an intermediary keeps which entities it told of a window.
func Sent(node string, w topology.Window) Location { return dated(Checkpoints, []byte{'s'}, w, node) }

// Told is where compaction leaves the union of an intermediary's Sent in a period.
func Told(node string, p topology.Period) Location {
	return dated(Checkpoints, []byte{'t'}, p.Range().From, node)
}

// List names one of the lists that a layer has for each unit of time. The values are stored.
type List byte

// The lists.
const (
	Nodes    List = 'n'
	Bindings List = 'j'
)

// OnlyCalled follows, in a list of nodes, one whose sheet has no link out. Another item may say that it has.
const OnlyCalled = "\x00\x00<"

// At is the prefix of the entries that together are the list: a period's under its unit of hours, or a coarser unit's.
func (l List) At(layer calls.Layer, unit rollup.Unit) Location {
	key := number([]byte{byte(l), byte(unit.Level)}, uint32(unit.Start))
	return Location{namespaces[layer][catalog], 0, slices.Clip(key)}
}

// NodesVersion changes with any of a layer's lists.
func NodesVersion(layer calls.Layer) Location {
	return Location{namespaces[layer][catalog], 0, []byte{'v'}}
}

// Feeds is the prefix of a layer's coverage of a period. Format 1 kept all of it under that very key.
func Feeds(layer calls.Layer, p topology.Period) Location {
	return Location{namespaces[layer][catalog], 1, number([]byte{'f'}, uint32(p))}
}

// FeedsOfLane is where one lane keeps its part of that.
func FeedsOfLane(lane Lane, p topology.Period) Location {
	at := Feeds(lane.Stage().Layer(), p)
	at.Key = append(at.Key, byte(lane.Shard()))
	return at
}

func named(namespace string, tag byte, node string, room int) Location {
	key := append(make([]byte, 0, len(node)+2+room), tag)
	return Location{namespace, topology.Partition(node, Partitions), append(append(key, node...), 0)}
}

// dated puts the time before the node, so that what expires together is one range of keys.
func dated(namespace string, tag []byte, w topology.Window, node string) Location {
	key := append(make([]byte, 0, len(tag)+4+len(node)), tag...)
	return Location{namespace, topology.Partition(node, Partitions), append(number(key, uint32(w)), node...)}
}

func number(key []byte, n uint32) []byte { return binary.BigEndian.AppendUint32(key, n) }

// Get returns the value at the location, or nil.
func (l Location) Get(ctx context.Context, store sinks.Store) ([]byte, error) {
	values, err := store.Get(ctx, l.Namespace, ID(l.Partition), l.Key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", l.Namespace, err)
	}
	return values[0], nil
}

// Read decodes the value at the location. Where there is none, the message is left empty.
func (l Location) Read(ctx context.Context, store sinks.Store, into proto.Message) error {
	value, err := l.Get(ctx, store)
	if err != nil {
		return err
	}
	return proto.Unmarshal(value, into)
}

// Swap replaces the value at the location, or fails with sinks.ErrConflict if it is not the expected one. Nil is none.
func (l Location) Swap(ctx context.Context, store sinks.Store, expected, value []byte) error {
	return store.Write(ctx, l.Namespace, sinks.Swap(ID(l.Partition), l.Key, expected, value))
}

// Scan visits the entries of the location's partition that are in the range.
func (l Location) Scan(ctx context.Context, store sinks.Store, keys sinks.Range, visit func(sinks.Entry) error) error {
	for entry, err := range sinks.All(ctx, store, l.Namespace, ID(l.Partition), keys) {
		if err == nil {
			err = visit(entry)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", l.Namespace, err)
		}
	}
	return nil
}

// Put is a write of the value to the location. An empty value deletes.
func (l Location) Put(value []byte) *messages.Write {
	return &messages.Write{Namespace: l.Namespace, Partition: uint32(l.Partition), Key: l.Key, Value: value}
}

// Delete is a write that removes a range of keys from the location's partition.
func (l Location) Delete(keys sinks.Range) *messages.Write {
	return &messages.Write{Namespace: l.Namespace, Partition: uint32(l.Partition), Key: keys.From, Until: keys.To}
}

// Encode is a write of the message to the location.
func (l Location) Encode(message proto.Message) (*messages.Write, error) {
	value, err := proto.Marshal(message)
	return l.Put(value), err
}
