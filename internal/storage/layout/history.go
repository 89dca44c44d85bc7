package layout

import (
	"encoding/binary"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Retracted is stored in place of a sheet that was taken back, because a block may still hold the old one.
const Retracted = "\x00"

// Sheets is the prefix of all the sheets in a partition that are not yet in blocks.
func Sheets(layer calls.Layer, partition int) Location {
	return Location{namespaces[layer][links], partition, []byte{'e'}}
}

// Block is where one of a node's blocks is, unless it has gone to the cold tier.
func Block(layer calls.Layer, node string, unit rollup.Unit) Location {
	return dated(namespaces[layer][links], []byte{'b', byte(unit.Level)}, unit.Start, node)
}

// Packed is where compaction leaves the totals of a shard of a window. Those at State are newer.
func Packed(at *messages.WindowShard) Location { return ofShard(windows, 'z', at) }

// ShardOf reads the key of a State or of Packed.
func ShardOf(key []byte) *messages.WindowShard {
	return &messages.WindowShard{Window: binary.BigEndian.Uint32(key[1:]), Shard: binary.BigEndian.Uint32(key[5:])}
}

// Manifest is where a layer's rollup.Manifest is.
func Manifest(layer calls.Layer) Location {
	return Location{namespaces[layer][catalog], 0, []byte{'s'}}
}

// Dated is a kind of key, in one partition, that starts with a tag and a number that grows with time.
type Dated struct {
	Namespace string
	Partition int
	tag       []byte
	// per is how many windows one step of the number stands for.
	per topology.Window
}

// Keys is the range of a span.
func (d Dated) Keys(span topology.Range) sinks.Range {
	tag := d.tag[:len(d.tag):len(d.tag)]
	return sinks.Range{From: number(tag, uint32(span.From/d.per)), To: number(tag, uint32(span.To/d.per))}
}

// Rest is what a key holds after its time.
func (d Dated) Rest(key []byte) []byte { return key[len(d.tag)+4:] }

// At is the location of a key.
func (d Dated) At(key []byte) Location { return Location{d.Namespace, d.Partition, key} }

// Delete is the write that removes a span.
func (d Dated) Delete(span topology.Range) *messages.Write { return d.At(nil).Delete(d.Keys(span)) }

// Cold is where the name of the file is kept that has taken over a period's keys.
func (d Dated) Cold(p topology.Period) Location { return d.At(number([]byte{'c'}, uint32(p))) }

// Blocks is a level's blocks in a partition.
func Blocks(layer calls.Layer, level rollup.Level, partition int) Dated {
	return Dated{namespaces[layer][links], partition, []byte{'b', byte(level)}, 1}
}

// States is the keys of State in a partition.
func States(layer calls.Layer, partition int) Dated {
	return Dated{namespaces[layer][windows], partition, []byte{'w'}, 1}
}

// PackedTotals is the keys of Packed in a partition.
func PackedTotals(partition int) Dated { return Dated{Windows, partition, []byte{'z'}, 1} }

// SentCheckpoints is the keys of Sent in a partition.
func SentCheckpoints(partition int) Dated { return Dated{Checkpoints, partition, []byte{'s'}, 1} }

// Expiring lists all in a partition that is kept exactly as long as a level's blocks are.
func Expiring(layer calls.Layer, level rollup.Level, partition, shards int) []Dated {
	names := namespaces[layer]
	all := []Dated{Blocks(layer, level, partition)}
	for _, list := range []List{Nodes, Bindings} {
		all = append(all, Dated{names[catalog], partition, []byte{byte(list), byte(level)}, 1})
	}
	byWindow := func(namespace string, tag ...byte) { all = append(all, Dated{namespace, partition, tag, 1}) }
	byPeriod := func(namespace string, tag byte) {
		all = append(all, Dated{namespace, partition, []byte{tag}, topology.WindowsPerPeriod})
	}
	if level == rollup.Months {
		byPeriod(names[catalog], 'f')
		byPeriod(names[catalog], summaryTag)
		byPeriod(names[checkpoints], 'c')
	}
	if level != rollup.Windows {
		return all
	}
	byPeriod(names[links], 'c')
	byPeriod(names[windows], 'c')
	if layer == calls.IPC {
		byPeriod(names[windows], sightingsTag)
	}
	byWindow(names[windows], 'w')
	byWindow(names[windows], 'z')
	for _, tag := range []byte("fpst") {
		byWindow(names[checkpoints], tag)
	}
	for shard := range uint32(Stage(calls.Trace).Lanes(shards)) {
		if at := SpanTotals(shard, 0); layer == calls.Trace && at.Partition == partition {
			byWindow(at.Namespace, at.Key[:len(at.Key)-4]...)
		}
	}
	return all
}
