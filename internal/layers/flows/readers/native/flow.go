package native

import (
	"fmt"
	"math"
	"net/netip"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// The field numbers of Flow in messages/flow.proto.
const (
	fieldTime protowire.Number = iota + 1
	fieldSrc
	fieldDst
	fieldSrcPort
	fieldDstPort
	fieldProtocol
	fieldBytes
	fieldPackets
	fieldObserver
	fieldSeenAt
	fieldOpener
	fieldDenied
	fieldNetwork
	fieldSrcName
	fieldDstName
	fieldFarSrc
	fieldFarDst
	fieldLost
	fieldGuest
	fieldByProcess
	fieldSrcKind
	fieldDstKind
	fieldSrcEnvironment
	fieldDstEnvironment
	fieldStatus
	fieldUnanswered
	fieldByMinute
	fieldCount
)

// wireFlow is the fields of one Flow by number, and the first fault found in them.
type wireFlow struct {
	numbers [fieldCount]uint64
	texts   [fieldCount][]byte
	fault   error
}

func decodeFlow(message []byte, out *format.Batch) error {
	if len(message) > row.MaxSize {
		return fmt.Errorf("the record is longer than %d KiB", row.MaxSize>>10)
	}
	var w wireFlow
	if err := w.read(message); err != nil {
		return fmt.Errorf("not a Flow message: %w", err)
	}
	if w.numbers[fieldLost] > 0 {
		out.Skip(flow.Lost, row.Seconds(min(w.numbers[fieldTime], math.MaxInt64)))
		return nil
	}
	if w.texts[fieldStatus] != nil {
		return w.decodeStatus(out)
	}
	record := out.Next()
	record.Start = row.Seconds(w.number(fieldTime, "time", math.MaxInt64))
	record.Src = w.address(fieldSrc, "src")
	record.Dst = w.address(fieldDst, "dst")
	record.SrcPort = uint16(w.number(fieldSrcPort, "src_port", math.MaxUint16))
	record.DstPort = uint16(w.number(fieldDstPort, "dst_port", math.MaxUint16))
	record.Protocol = uint8(w.number(fieldProtocol, "protocol", math.MaxUint8))
	record.Bytes = w.number(fieldBytes, "bytes", row.MaxCount)
	record.Packets = w.number(fieldPackets, "packets", row.MaxCount)
	record.Observer = format.Observer(w.texts[fieldObserver])
	record.SeenAt = flow.End(w.number(fieldSeenAt, "seen_at", uint64(flow.Dst)))
	record.Opener = flow.End(w.number(fieldOpener, "opener", uint64(flow.Dst)))
	record.Denied = w.numbers[fieldDenied] != 0
	record.Unanswered = w.numbers[fieldUnanswered] != 0
	record.Timely = true
	record.ByMinute = w.numbers[fieldByMinute] != 0
	record.Guest = w.numbers[fieldGuest] != 0
	srcName := w.name(fieldSrcName, fieldSrcEnvironment)
	dstName := w.name(fieldDstName, fieldDstEnvironment)
	record.Labels = out.LabelsWith(w.roles(record), w.texts[fieldNetwork], w.texts[fieldNetwork], srcName, dstName)
	format.SetFarEnds(record, w.optionalAddress(fieldFarSrc, "far_src"), w.optionalAddress(fieldFarDst, "far_dst"))
	if w.fault == nil {
		out.Keep()
	}
	return w.fault
}

// read passes over fields that it does not know, as protobuf requires.
func (w *wireFlow) read(message []byte) error {
	f := wire.Fields{Rest: message}
	for f.Next() {
		switch {
		case f.Number >= fieldCount:
		case f.Kind == wire.Varint:
			w.numbers[f.Number] = f.Scalar
		case f.Kind == wire.Sized:
			w.texts[f.Number] = f.Bytes
		}
	}
	return f.Err
}

func (w *wireFlow) number(field protowire.Number, name string, limit uint64) uint64 {
	if w.numbers[field] > limit && w.fault == nil {
		w.fault = fmt.Errorf("%s is %d: want at most %d", name, w.numbers[field], limit)
	}
	return w.numbers[field]
}

func (w *wireFlow) address(field protowire.Number, name string) netip.Addr {
	address, ok := netip.AddrFromSlice(w.texts[field])
	if !ok && w.fault == nil {
		w.fault = fmt.Errorf("%s is %s: want an IP address of 4 or 16 bytes", name, row.Quote(w.texts[field]))
	}
	return address.Unmap()
}

func (w *wireFlow) optionalAddress(field protowire.Number, name string) netip.Addr {
	if len(w.texts[field]) == 0 {
		return netip.Addr{}
	}
	return w.address(field, name)
}
