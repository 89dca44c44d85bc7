package calls

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

var errDamaged = errors.New("a block of calls is damaged")

// Block returns the table's stored form, which shares its memory.
func (t Table) Block() *messages.Calls {
	block := &messages.Calls{List: make([]*messages.Call, 0, len(t))}
	for _, key := range t.Keys() {
		block.List = append(block.List, Encode(key, t[key]))
	}
	return block
}

// Encode returns the stored form of one edge, which shares its memory.
func Encode(key Key, s *Stats) *messages.Call {
	call := &messages.Call{
		Caller: string(key.Caller), Callee: string(key.Callee), Protocol: clean(key.Protocol), Reporter: clean(key.Reporter),
		Side: uint32(key.Side), Async: key.Async, Inferred: key.Inferred, GapFrom: uint32(key.GapFrom),
		ActiveFrom: uint32(s.Active.From), ActiveTo: uint32(s.Active.To), Pauses: s.Active.pauses,
		Weighed: s.weighed, Weight: s.weight, Via: key.Via, First: s.Seen.First, Last: s.Seen.Last,
		FirstBin: uint32(s.Latency.first), Bins: s.Latency.bins, Examples: joinIDs(s.Examples), FailedExamples: joinIDs(s.FailedExamples),
		Pulse: s.Pulse,
	}
	storedCounters(call).add(s.counters())
	for _, endpoint := range s.Endpoints {
		call.Endpoints = append(call.Endpoints, endpoint.Name)
		call.EndpointCounts = append(call.EndpointCounts, endpoint.Requests, endpoint.Errors)
	}
	if slices.ContainsFunc(s.Endpoints, func(e Endpoint) bool { return len(e.Pulse) > 0 }) {
		for _, endpoint := range s.Endpoints {
			call.EndpointPulses = append(call.EndpointPulses, endpoint.Pulse)
		}
	}
	return call
}

func joinIDs(ids []TraceID) (joined []byte) {
	for _, id := range ids {
		joined = append(joined, id[:]...)
	}
	return joined
}

// KeyOf returns the key of a stored call.
func KeyOf(call *messages.Call) Key {
	return Key{
		Caller: topology.Endpoint(call.Caller), Callee: topology.Endpoint(call.Callee), Protocol: call.Protocol,
		Reporter: call.Reporter, Side: Side(call.Side), Async: call.Async, Inferred: call.Inferred,
		GapFrom: topology.Window(call.GapFrom), Via: call.Via,
	}
}

// Clone returns a key that shares no memory.
func (k Key) Clone() Key {
	k.Caller = topology.Endpoint(strings.Clone(string(k.Caller)))
	k.Callee = topology.Endpoint(strings.Clone(string(k.Callee)))
	k.Protocol = strings.Clone(k.Protocol)
	k.Reporter = strings.Clone(k.Reporter)
	k.Via = strings.Clone(k.Via)
	return k
}

// AddBlock merges a stored block into the table. If brief, it leaves out latency, endpoints and examples.
func (t Table) AddBlock(block *messages.Calls, brief bool) error {
	for _, call := range block.GetList() {
		if !isSound(call) {
			return errDamaged
		}
		t.At(KeyOf(call)).AddCall(call, brief)
	}
	return nil
}

func isSound(call *messages.Call) bool {
	return call.Caller != "" && call.Callee != "" && len(call.EndpointCounts) == 2*len(call.Endpoints) && call.FirstBin <= binLimit &&
		len(call.Examples)%len(TraceID{}) == 0 && len(call.FailedExamples)%len(TraceID{}) == 0
}

// AddCall merges one call of a sound block.
func (s *Stats) AddCall(call *messages.Call, brief bool) {
	s.AddCounts(AppendCounts(make([]uint64, 0, CountsEach), call))
	if !brief {
		s.AddDetails(call)
	}
}

// AddDetails merges the rest of a call: its latency, endpoints, examples and pulses. It shares the pulses' memory.
func (s *Stats) AddDetails(call *messages.Call) {
	s.Seen = s.Seen.With(Seen{call.First, call.Last})
	s.Latency.merge(int(call.FirstBin), call.Bins)
	for i, name := range call.Endpoints {
		endpoint := Endpoint{Name: name, Counts: Counts{call.EndpointCounts[2*i], call.EndpointCounts[2*i+1]}}
		if i < len(call.EndpointPulses) {
			endpoint.Pulse = call.EndpointPulses[i]
		}
		s.Endpoints.add(endpoint)
	}
	s.Pulse = s.Pulse.Plus(call.Pulse)
	for id := range slices.Chunk(call.Examples, len(TraceID{})) {
		s.Example(TraceID(id), false)
	}
	for id := range slices.Chunk(call.FailedExamples, len(TraceID{})) {
		s.Example(TraceID(id), true)
	}
}

// DropPulses takes the slots out of a block, for a sum that has no use for them.
func DropPulses(block *messages.Calls) {
	for _, call := range block.GetList() {
		call.Pulse = nil
		call.EndpointPulses = nil
	}
}

// DropDetails takes latency and endpoints out of a block.
func DropDetails(block *messages.Calls) {
	for _, call := range block.GetList() {
		call.Bins = nil
		call.Endpoints = nil
		call.EndpointCounts = nil
		call.EndpointPulses = nil
	}
}

// Sheets yields each node with its calls out and in.
func (t Table) Sheets() iter.Seq2[topology.Endpoint, *[2]messages.Calls] {
	return func(yield func(topology.Endpoint, *[2]messages.Calls) bool) {
		keys := t.Keys()
		kinds := map[string]topology.Kind{}
		places := map[string]*[2][]int{}
		for i := range keys {
			for side, node := range [2]topology.Endpoint{topology.Out: keys[i].Caller, topology.In: keys[i].Callee} {
				NoteKind(kinds, node)
				if places[node.Node()] == nil {
					places[node.Node()] = &[2][]int{}
				}
				places[node.Node()][side] = append(places[node.Node()][side], i)
			}
		}
		for name, sides := range places {
			sheet := &[2]messages.Calls{}
			for side := range sides {
				for _, i := range sides[side] {
					sheet[side].List = append(sheet[side].List, encodeFor(topology.Side(side), keys[i], t[keys[i]]))
				}
			}
			if !yield(topology.NewEndpoint(kinds[name], name, "", ""), sheet) {
				return
			}
		}
	}
}

// encodeFor gives the calls in only their counts. That a service is present is read from that side, which has no histograms.
func encodeFor(side topology.Side, key Key, s *Stats) *messages.Call {
	if (side == topology.Out) != (key.Side == Present) {
		return Encode(key, s)
	}
	call := Encode(key, &Stats{Active: s.Active, Pulse: s.Pulse.Counts()})
	storedCounters(call).add(s.counters())
	return call
}

// EncodeSheet returns a node's calls as a messages.CallSheet.
func EncodeSheet(out, in *messages.Calls) ([]byte, error) {
	sizes := [2]int{out.SizeVT(), in.SizeVT()}
	sheet := make([]byte, 0, sizes[0]+sizes[1]+2*(1+binary.MaxVarintLen32))
	for side, block := range [2]*messages.Calls{out, in} {
		if sizes[side] == 0 {
			continue
		}
		sheet = binary.AppendUvarint(append(sheet, [2]byte{sheetOut, sheetIn}[side]), uint64(sizes[side]))
		end := len(sheet) + sizes[side]
		if _, err := block.MarshalToSizedBufferVT(sheet[len(sheet):end]); err != nil {
			return nil, err
		}
		sheet = sheet[:end]
	}
	return sheet, nil
}

// SideOf decodes one side of a sheet. The names share the sheet's bytes, which must never change.
func SideOf(sheet []byte, side topology.Side) (*messages.Calls, error) {
	sides := &messages.CallSheet{}
	block := &messages.Calls{}
	if err := sides.UnmarshalVTUnsafe(sheet); err != nil {
		return nil, err
	}
	return block, block.UnmarshalVTUnsafe([2][]byte{topology.Out: sides.Out, topology.In: sides.In}[side])
}
