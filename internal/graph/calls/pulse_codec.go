package calls

import (
	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/messages"
)

// The tags of messages.CallSheet, Calls and Call.
const (
	sheetOut           = 1<<3 | wire.Sized
	callsList          = 1<<3 | wire.Sized
	callSide           = 5<<3 | wire.Varint
	callEndpoint       = 15<<3 | wire.Sized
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
