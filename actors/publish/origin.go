package publish

import (
	"iter"
	"maps"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Origin is a shard or an intermediary, as the sender of sheets for one window.
type Origin struct {
	Layer  calls.Layer
	Window topology.Window
	Name   string
	// Sent holds a hash of the sheet that each node has, or zero if it may have any.
	Sent map[string]uint64

	// Writes holds the sheets that have changed, until they are taken.
	Writes []*messages.Write
	// New holds the nodes that are not known to have had a sheet, and Junctions the intermediaries whose sheets changed.
	New, Junctions []string
	changed        bool
}

// Take returns the writes so far.
func (o *Origin) Take() *messages.Output {
	taken := &messages.Output{Sheets: o.Writes}
	o.Writes = nil
	return taken
}

// Changed reports whether any sheet has been written.
func (o *Origin) Changed() bool { return o.changed }

// Derived returns what the origin has left to write, and for whom.
func (o *Origin) Derived(output *messages.Output) *messages.Derived {
	derived := &messages.Derived{Output: output, Nodes: o.New}
	if o.Layer == calls.Network {
		derived.Junctions = o.Junctions
	}
	if o.changed {
		derived.Windows = []uint32{uint32(o.Window)}
	}
	return derived
}

// The two lowest bits of a hash in Sent say that there is one, and that its node is listed as only called.
const (
	hashed = 1 << iota
	onlyCalled
)

// Offer gives a node its sheet, or one strip of it, unless it has it. calling is false if that has no link out.
func (o *Origin) Offer(node topology.Endpoint, strip int, sheet []byte, calling bool) {
	name := node.Node()
	key := SentKey(name, strip)
	hash := xxh3.Hash(sheet)&^onlyCalled | hashed
	listed := string(node)
	// A scan can reach a million addresses, which a question about the whole map should not have to ask.
	if !calling && node.Kind() == topology.Address {
		hash |= onlyCalled
		listed += layout.OnlyCalled
	}
	before := o.Sent[key]
	if before == hash {
		return
	}
	if before == 0 || before&onlyCalled > hash&onlyCalled {
		o.New = append(topology.Roomy(o.New), listed)
	}
	o.Sent[key] = hash
	o.write(node, strip, sheet)
}

// Retract takes back a node's sheet, if it may have one.
func (o *Origin) Retract(name string, strip int) {
	key := SentKey(name, strip)
	if _, sent := o.Sent[key]; sent {
		delete(o.Sent, key)
		o.write(topology.NewEndpoint(topology.Service, name, "", ""), strip, []byte(layout.Retracted))
	}
}

// SentKey is that of a sheet in Origin.Sent. No name holds a zero byte.
func SentKey(node string, strip int) string { return withStrip(node, "\x00", strip) }

func withStrip(name, separator string, strip int) string {
	if strip == 0 {
		return name
	}
	return name + separator + strconv.Itoa(strip)
}

func (o *Origin) write(node topology.Endpoint, strip int, value []byte) {
	at := layout.Sheet(o.Layer, node.Node(), o.Window, withStrip(o.Name, ".", strip))
	o.changed = true
	if node.Kind().Intermediary() {
		o.Junctions = append(o.Junctions, string(node))
	}
	o.Writes = append(topology.Roomy(o.Writes), at.Put(value))
}

// Sheets yields nodes with their encoded sheets.
type Sheets = iter.Seq2[topology.Endpoint, []byte]

// FlowSheets yields the sheets that flows make.
func FlowSheets(flows []topology.Flow) Sheets {
	return func(yield func(topology.Endpoint, []byte) bool) {
		for node, sides := range topology.ByNode(flows) {
			if !yield(node, EncodeSheet(sides)) {
				return
			}
		}
	}
}

// EncodeSheet returns the stored form of a node's links.
func EncodeSheet(sides [2]*messages.Links) []byte {
	sheet := messages.Sheet{Out: sides[topology.Out], In: sides[topology.In]}
	encoded, _ := sheet.MarshalVT() // it never fails
	return encoded
}

// Stored is an Origin that keeps Sent in the store.
type Stored struct {
	Origin
	at     layout.Location
	turn   *messages.Turn
	before *messages.Sent
	// listed is how many nodes the stored form has.
	listed int
}

// ReadStored takes the value that was read from a location. Hashes of another epoch prove nothing, since a round that
// failed may have written sheets after them.
func ReadStored(origin Origin, turn *messages.Turn, at layout.Location, value []byte) (*Stored, error) {
	s := &Stored{Origin: origin, at: at, turn: turn, before: &messages.Sent{}}
	err := s.before.UnmarshalVTUnsafe(value)
	s.listed = len(s.before.Sheets)
	s.Sent = make(map[string]uint64, s.listed)
	if s.before.Lane == turn.Lane && s.before.Epoch == turn.Epoch {
		maps.Copy(s.Sent, s.before.Sheets)
		return s, err
	}
	s.before.Pairs = 0
	for node := range s.before.Sheets {
		s.Sent[node] = 0
	}
	return s, err
}

// Pairs is the hash that was last given to Replace, or zero.
func (s *Stored) Pairs() uint64 { return s.before.Pairs }

// Replace leaves the nodes with these sheets and no others. It hands on the output in parts, so that a large window's is
// never in memory at once.
func (s *Stored) Replace(sheets Sheets, pairs uint64, write func(*messages.Output) error) error {
	const sheetsAtOnce = 256
	offered := make(map[string]bool, len(s.Sent))
	for node, sheet := range sheets {
		offered[node.Node()] = true
		s.Offer(node, 0, sheet, true)
		if len(s.Writes) < sheetsAtOnce {
			continue
		}
		if err := s.handOn(write); err != nil {
			return err
		}
	}
	if err := s.handOn(write); err != nil {
		return err
	}
	for node := range s.before.Sheets {
		if !offered[node] {
			s.Retract(node, 0)
		}
	}
	if !s.changed {
		return nil
	}
	sent, err := (&messages.Sent{Sheets: s.Sent, Pairs: pairs, Lane: s.turn.Lane, Epoch: s.turn.Epoch}).MarshalVT()
	if err != nil {
		return err
	}
	output := s.Take()
	output.Last = append(output.Last, s.at.Put(sent))
	return write(output)
}

func (s *Stored) handOn(write func(*messages.Output) error) error {
	if len(s.Writes) == 0 {
		return nil
	}
	output := s.Take()
	if len(s.Sent) > s.listed {
		// A sheet that is stored before its node is listed could never be taken back.
		list, err := (&messages.Sent{Sheets: s.Sent}).MarshalVT()
		if err != nil {
			return err
		}
		output.First = append(output.First, s.at.Put(list))
		s.listed = len(s.Sent)
	}
	return write(output)
}
