package ledger

import (
	"fmt"

	"github.com/svcmap/svcmap/messages"
)

// Sums counts the callers and callees that wait for Drain.
func (l *Ledger) Sums() int { return len(l.sums) }

// Drain returns a record for each direction of each sum, and starts anew.
func (l *Ledger) Drain() []*messages.Flow {
	var records []*messages.Flow
	for c, total := range l.sums {
		for sender, sent := range total.sent {
			if sent != (Counts{}) {
				record := l.record(&c, sender)
				record.Time = uint64(total.start.Unix())
				record.Unanswered = !total.answered && c.failure != Refused
				record.Bytes = sent.Bytes
				record.Packets = sent.Packets
				records = append(records, record)
			}
		}
	}
	l.sums = map[call]*sum{}
	return records
}

func (l *Ledger) record(c *call, sender int) *messages.Flow {
	from := c.ends[sender]
	to := c.ends[1-sender]
	end := func(index int) messages.Flow_End { return messages.Flow_END_SRC + messages.Flow_End(index^sender) }
	record := &messages.Flow{
		Src: from.Addr().AsSlice(), Dst: to.Addr().AsSlice(), SrcPort: uint32(from.Port()), DstPort: uint32(to.Port()),
		Protocol: uint32(c.protocol), Observer: l.observer, Network: l.network, Denied: c.failure != 0, ByMinute: true,
	}
	if c.directed {
		record.Opener = end(0)
	}
	record.ByProcess = c.byProcess
	record.SrcName, record.SrcKind, record.SrcEnvironment = c.names[sender].fields()
	record.DstName, record.DstKind, record.DstEnvironment = c.names[1-sender].fields()
	if c.seat == neither {
		// A server places an observer by the one address that it holds, so a router is another observer for each pair.
		pair, _ := NewTuple(c.protocol, from, to)
		record.Observer = fmt.Sprintf("%s %s %s", l.observer, pair.Ends[0].Addr(), pair.Ends[1].Addr())
	} else {
		record.SeenAt = end(int(c.seat))
		record.Guest = c.guest
	}
	switch {
	case !c.gateway.IsValid():
	case sender == 0:
		record.Dst, record.FarDst = c.gateway.AsSlice(), record.Dst
	default:
		record.Src, record.FarSrc = c.gateway.AsSlice(), record.Src
	}
	return record
}

func (p Process) fields() (name, kind, environment string) {
	if p.Name == "" {
		return "", "", ""
	}
	return p.Name, p.Kind.String(), p.Environment
}
