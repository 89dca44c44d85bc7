package layout

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Stage is a kind of lane. The first ones are the layers, under their own numbers. The values are stored.
type Stage uint8

// The stages that are no layers. The last two have a ledger and a fence like the others, but get no pending work.
const (
	Intermediaries Stage = calls.Layers + iota
	Maintenance
	Enrichment
	Stages
)

// MaxShards is the most lanes that a stage can have.
const MaxShards = 256

func (s Stage) String() string {
	if s < calls.Layers {
		return calls.Layer(s).String()
	}
	return [...]string{"intermediaries", "maintenance", "enrichment"}[s-calls.Layers]
}

// Layer is the one whose sheets a lane of the stage writes.
func (s Stage) Layer() calls.Layer {
	if s < calls.Layers {
		return calls.Layer(s)
	}
	return calls.Network
}

// Lanes is how many the stage has in a store with this many shards. Each lane of traces sends each node a sheet of its
// own, so there are few of those.
func (s Stage) Lanes(shards int) int {
	const mostForTraces = 6
	if s == Stage(calls.Trace) {
		return min(shards, mostForTraces)
	}
	return shards
}

// Lane is one shard of one stage.
type Lane uint16

// LaneOf names a lane.
func LaneOf(stage Stage, shard int) Lane { return Lane(stage)<<8 | Lane(shard) }

// LaneAt is the lane that a shard of a window belongs to.
func LaneAt(at *messages.WindowShard) Lane { return LaneOf(Stage(at.Layer), int(at.Shard)) }

// LaneOfJunction is the lane that hears of changes to an intermediary's hops.
func LaneOfJunction(junction topology.Endpoint, shards int) Lane {
	return LaneOf(Intermediaries, topology.Partition(junction.Node(), Intermediaries.Lanes(shards)))
}

// ParseLane reads what String wrote.
func ParseLane(name string) (Lane, error) {
	for stage := range Stages {
		var shard uint8
		if rest, found := strings.CutPrefix(name, stage.String()+"/"); found {
			_, err := fmt.Sscan(rest, &shard)
			return LaneOf(stage, int(shard)), err
		}
	}
	return 0, fmt.Errorf("there is no lane %q", name)
}

// Stage says what the lane does.
func (l Lane) Stage() Stage { return Stage(l >> 8) }

// Shard is the lane's number within its stage.
func (l Lane) Shard() int { return int(l & 0xff) }

func (l Lane) String() string { return fmt.Sprint(l.Stage(), "/", l.Shard()) }

// At names the lane's shard of a window.
func (l Lane) At(w topology.Window) *messages.WindowShard {
	return &messages.WindowShard{Layer: uint32(l.Stage()), Window: uint32(w), Shard: uint32(l.Shard())}
}

// Home is the inbox that holds the lane's own state.
func (l Lane) Home() int { return (l.Shard() + 3*int(l.Stage())) % Inboxes }

func (l Lane) key(tag byte, rest ...byte) []byte {
	return append([]byte{tag, byte(l >> 8), byte(l)}, rest...)
}

// A lane's ledger and its pending keys stand together, so that one scan of an inbox finds them all.
const (
	laneTag    = 'q'
	ledgerTag  = 0
	pendingTag = 1
	asideTag   = 'x'
)

// Ledger is where the lane keeps its state.
func (l Lane) Ledger() Location { return Location{Segments, l.Home(), l.key(laneTag, ledgerTag)} }

// RoundSegments is where the lane lists the segments of its last round.
func (l Lane) RoundSegments() Location { return Location{Segments, l.Home(), l.key('r')} }

// Waiting is the prefix of the lane's windows that are out of date.
func (l Lane) Waiting() Location { return Location{Segments, l.Home(), l.key('s')} }

// WaitingWindow is where the lane keeps the notice for one of those.
func (l Lane) WaitingWindow(w topology.Window) Location {
	return Location{Segments, l.Home(), number(l.key('s'), uint32(w))}
}

// Pending is the range, in any inbox, of the lane's work. The oldest comes first.
func (l Lane) Pending() sinks.Range { return sinks.Prefix(l.key(laneTag, pendingTag)) }

// PendingKey makes a segment or a notice pending for the lane. The cause is in Unix milliseconds.
func (l Lane) PendingKey(cause int64, id []byte) []byte {
	return append(binary.BigEndian.AppendUint64(l.key(laneTag, pendingTag), uint64(cause)), id...)
}

// Aside is the range, in any inbox, of the segments that the lane has set aside.
func (l Lane) Aside() sinks.Range { return sinks.Prefix(l.key(asideTag)) }

// AsideKey is what a pending key becomes when its segment is set aside.
func AsideKey(pending []byte) []byte { return append([]byte{asideTag}, pending[1:]...) }

// AllLanes is the range, in any inbox, of the ledgers and pending keys of all lanes, after those of format 1.
func AllLanes() sinks.Range {
	return sinks.Range{From: Format1Segments().From, To: []byte{laneTag + 1}}
}

// LaneKey is a key of AllLanes, read.
type LaneKey struct {
	Lane Lane
	// Format1 is set for a pending key that names no lane, and Ledger for a ledger. The others have a cause and an id.
	Format1, Ledger bool
	Cause           int64
	ID              []byte
}

// ReadLaneKey reads a key of AllLanes or of Lane.Aside.
func ReadLaneKey(key []byte) LaneKey {
	if key[0] == 'p' {
		return LaneKey{Format1: true, ID: key[1:]}
	}
	read := LaneKey{Lane: Lane(binary.BigEndian.Uint16(key[1:])), Ledger: key[3] == ledgerTag}
	if !read.Ledger {
		read.Cause = int64(binary.BigEndian.Uint64(key[4:]))
		read.ID = key[12:]
	}
	return read
}
