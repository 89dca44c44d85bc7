package calls

import (
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// The tags of messages.CallSheet, Calls and Call.
const (
	sheetOut           = 1<<3 | wire.Sized
	sheetIn            = 2<<3 | wire.Sized
	callsList          = 1<<3 | wire.Sized
	callSide           = 5<<3 | wire.Varint
	callEndpoint       = 15<<3 | wire.Sized
	callBins           = 14<<3 | wire.Sized
	callEndpointCounts = 16<<3 | wire.Sized
	callExamples       = 17<<3 | wire.Sized
	callFailedExamples = 18<<3 | wire.Sized
	callPulse          = 30<<3 | wire.Sized
	callEndpointsPulse = 31<<3 | wire.Sized
)

// EachPulse visits, with its place, each call out of a sheet that has a pulse. A diagnosis reads every sheet of the
// last minutes, so this decodes only the side, the pulses and the names of a service's own endpoints. The call lasts
// until the next, and its pulses share the sheet's bytes.
func EachPulse(sheet []byte, visit func(place int, call *messages.Call)) error {
	call := &messages.Call{}
	place := -1
	return wire.Each(wire.First(sheet, sheetOut), callsList, 0, func(fields []byte) error {
		place++
		*call = messages.Call{Endpoints: call.Endpoints[:0], EndpointPulses: call.EndpointPulses[:0]}
		for len(fields) > 0 {
			tag, value, rest := wire.Next(fields)
			fields = rest
			switch served := Side(call.Side) == Served; {
			case tag == 0:
				return errDamaged
			case tag == callSide:
				call.Side = uint32(wire.Number(value))
			case tag == callPulse:
				call.Pulse = value
			case tag == callEndpoint && served:
				call.Endpoints = append(call.Endpoints, string(value))
			case tag == callEndpointsPulse && served:
				call.EndpointPulses = append(call.EndpointPulses, value)
			}
		}
		if len(call.Pulse) > 0 {
			visit(place, call)
		}
		return nil
	})
}

// EachCall visits the calls on one side of a sheet. The call lasts until the next, and its names share the sheet's bytes.
func EachCall(sheet []byte, side topology.Side, visit func(*messages.Call)) error {
	call := &messages.Call{}
	block := wire.First(sheet, sheetOut)
	if side == topology.In {
		block = wire.First(sheet, sheetIn)
	}
	return wire.Each(block, callsList, 0, func(fields []byte) error {
		*call = messages.Call{
			Bins: call.Bins[:0], Endpoints: call.Endpoints[:0], EndpointCounts: call.EndpointCounts[:0],
			EndpointPulses: call.EndpointPulses[:0],
		}
		if err := call.UnmarshalVTUnsafe(fields); err != nil {
			return err
		}
		visit(call)
		return nil
	})
}

// Lean returns a sheet with only the calls out, and of those only what EachPulse and a brief sum read. It is about half as large.
func Lean(sheet []byte) ([]byte, error) {
	out := wire.First(sheet, sheetOut)
	room, _ := spareBytes.Get().(*[2][]byte)
	defer spareBytes.Put(room)
	room[0] = room[0][:0]
	err := wire.Each(out, callsList, 0, func(fields []byte) (err error) {
		room[1], err = appendLean(room[1][:0], fields)
		room[0] = protowire.AppendBytes(append(room[0], callsList), room[1])
		return err
	})
	if err != nil {
		return nil, err
	}
	return (&messages.CallSheet{Out: room[0]}).MarshalVT()
}

// spareBytes holds a block and a call while they are made lean.
var spareBytes = sync.Pool{New: func() any { return new([2][]byte) }}

func appendLean(lean, fields []byte) ([]byte, error) {
	served := false
	for len(fields) > 0 {
		tag, value, rest := wire.Next(fields)
		kept := true
		switch tag {
		case 0:
			return nil, errDamaged
		case callSide:
			served = Side(wire.Number(value)) == Served
		case callBins, callExamples, callFailedExamples:
			kept = false
		case callEndpoint, callEndpointCounts, callEndpointsPulse:
			kept = served
		}
		if kept {
			lean = append(lean, fields[:len(fields)-len(rest)]...)
		}
		fields = rest
	}
	return lean, nil
}
