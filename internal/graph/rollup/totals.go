package rollup

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/base/squeeze"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// The columns of packed totals, which docs/storage.md describes. Each is compressed alone, as their bytes have little in common.
const (
	callerStep = iota
	calleeStep
	observation
	newTraits
	leastPort
	portRange
	otherSpread
	// firstCount begins a column for each counter at the caller's end, and then one for how much more the callee's has.
	firstCount
	columns = firstCount + topology.CountsEach
)

// PackTotals returns the compacted form of encoded messages.Sums. It keeps every row, in another order.
func PackTotals(totals []byte) ([]byte, error) {
	sums := &messages.Sums{}
	if err := sums.UnmarshalVTUnsafe(totals); err != nil {
		return nil, err
	}
	sums.Counts = topology.Refit(sums.Counts, 2*len(sums.Callers), topology.Counters)
	sortEndpoints(sums)
	order := indexes(len(sums.Callers))
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(sums.Callers[a], sums.Callers[b]), cmp.Compare(sums.Callees[a], sums.Callees[b]), cmp.Compare(a, b))
	})
	var plain [columns][]byte
	p := newPredictor(sums)
	var answered []uint32
	for place, i := range order {
		answered = topology.PutSlots(answered, place, topology.SlotsAt(sums.Answered, i))
		for column, value := range p.encode(sums, i) {
			plain[column] = binary.AppendUvarint(plain[column], value)
		}
	}
	packed := &messages.PackedTotals{Rows: uint32(len(order))}
	for _, column := range plain {
		packed.Columns = append(packed.Columns, squeeze.Compress(column))
	}
	sums.Callers = nil
	sums.Callees = nil
	sums.Observation = nil
	sums.Traits = nil
	sums.OtherPorts = nil
	sums.Counts = nil
	sums.Answered = answered
	packed.Shared = squeeze.Compress(cutPrefixes(sums.Endpoints))
	rest, err := sums.MarshalVT()
	if err != nil {
		return nil, err
	}
	packed.Rest = squeeze.Compress(rest)
	return proto.Marshal(packed)
}

// UnpackTotals undoes PackTotals. The sums have the counters of the version that packed them.
func UnpackTotals(stored []byte) ([]byte, error) {
	packed := &messages.PackedTotals{}
	sums := &messages.Sums{}
	err := proto.Unmarshal(stored, packed)
	rest, errRest := squeeze.Expand(packed.Rest)
	shared, errShared := squeeze.Expand(packed.Shared)
	if err = errors.Join(err, errRest, errShared, sums.UnmarshalVTUnsafe(rest)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	counts := len(packed.Columns) - firstCount
	if !restorePrefixes(sums.Endpoints, shared) || counts <= 0 || counts%2 != 0 {
		return nil, ErrDamaged
	}
	plain := make([][]byte, len(packed.Columns))
	for column := range plain {
		if plain[column], err = squeeze.Expand(packed.Columns[column]); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	p := newPredictor(sums)
	row := make([]uint64, len(plain))
	for range packed.Rows {
		if !nextRow(row, plain) || !p.decode(sums, row) {
			return nil, ErrDamaged
		}
	}
	return sums.MarshalVT()
}

func nextRow(row []uint64, plain [][]byte) bool {
	for column := range plain {
		var n int
		if row[column], n = binary.Uvarint(plain[column]); n <= 0 {
			return false
		}
		plain[column] = plain[column][n:]
	}
	return true
}

// predictor turns a row into its differences from what the rows before it suggest, and back.
type predictor struct {
	caller, callee uint64
	// traits holds the last of each callee, which mostly has one port.
	traits []uint32
}

func newPredictor(sums *messages.Sums) *predictor {
	return &predictor{traits: make([]uint32, len(sums.Endpoints))}
}

func (p *predictor) encode(sums *messages.Sums, i int) [columns]uint64 {
	caller := uint64(sums.Callers[i])
	callee := uint64(sums.Callees[i])
	ports := sums.OtherPorts[i]
	counts := sums.Counts[topology.CountsEach*i:]
	if caller != p.caller {
		p.callee = 0
	}
	least := uint16(ports)
	greatest := uint16(ports >> 16)
	row := [columns]uint64{
		callerStep: caller - p.caller, calleeStep: callee - p.callee, observation: uint64(sums.Observation[i]), newTraits: uint64(sums.Traits[i] ^ p.traits[callee]),
		leastPort: uint64(least), portRange: uint64(greatest - least), otherSpread: ports>>32 ^ spreadOf(least, greatest),
	}
	for n := range topology.Counters {
		row[firstCount+n] = counts[n]
		row[firstCount+topology.Counters+n] = protowire.EncodeZigZag(int64(counts[topology.Counters+n] - counts[n]))
	}
	p.caller = caller
	p.callee = callee
	p.traits[callee] = sums.Traits[i]
	return row
}

func (p *predictor) decode(sums *messages.Sums, row []uint64) bool {
	if row[callerStep] != 0 {
		p.callee = 0
	}
	p.caller += row[callerStep]
	p.callee += row[calleeStep]
	observations := aggregate.ObservationCount(sums) + len(sums.Format1Observations)
	if max(p.caller, p.callee) >= uint64(len(p.traits)) || row[observation] > uint64(observations) {
		return false
	}
	p.traits[p.callee] ^= uint32(row[newTraits])
	least := uint16(row[leastPort])
	greatest := uint16(row[leastPort] + row[portRange])
	sums.Callers = append(sums.Callers, uint32(p.caller))
	sums.Callees = append(sums.Callees, uint32(p.callee))
	sums.Observation = append(sums.Observation, uint32(row[observation]))
	sums.Traits = append(sums.Traits, p.traits[p.callee])
	sums.OtherPorts = append(sums.OtherPorts, uint64(least)|uint64(greatest)<<16|(row[otherSpread]^spreadOf(least, greatest))<<32)
	counts := row[firstCount:]
	more := counts[len(counts)/2:]
	for n := range more {
		more[n] = counts[n] + uint64(protowire.DecodeZigZag(more[n]))
	}
	sums.Counts = append(sums.Counts, counts...)
	return true
}

func spreadOf(least, greatest uint16) uint64 {
	return uint64(aggregate.OnePort(least, 0).Spread | aggregate.OnePort(greatest, 0).Spread)
}
