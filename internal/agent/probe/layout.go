//go:build linux

package probe

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

// key, side, owner and connection are the structures of bpf/count.c.
type key struct {
	Addresses [2][16]byte
	Ports     [2]uint16
	Protocol  uint32
}

type side struct {
	Bytes, Packets, LastNS  uint64
	Place                   uint32
	Syn, SynAck, Ack, First uint8
}

type owner struct {
	Cgroup   uint64
	PID, End uint32
	Program  [16]byte
}

func (o *owner) identity() ledger.Owner {
	return ledger.Owner{Cgroup: o.Cgroup, PID: int(o.PID), Program: o.Program}
}

type connection struct {
	BeganNS uint64
	Sides   [2]side
	Owner   owner
}

// The indexes of the map of misses.
const (
	tableFull uint32 = iota
	unreadable
)

// failure judges a TCP handshake that was begun and has got no further. A reply that is no SYN and no ACK is a reset.
func (c *connection) failure() ledger.Failure {
	a := &c.Sides[0]
	b := &c.Sides[1]
	switch {
	case a.Syn|b.Syn == 0 || a.SynAck|b.SynAck|a.Ack|b.Ack != 0:
		return 0
	case a.Syn == 0 && a.Packets > 0 || b.Syn == 0 && b.Packets > 0:
		return ledger.Refused
	}
	return ledger.TimedOut
}

// since describes what has been added to earlier counts.
func (c *connection) since(earlier [2]ledger.Counts, k *key) ledger.Sighting {
	end := func(i int) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom16(k.Addresses[i]).Unmap(), k.Ports[i])
	}
	tuple, first := ledger.NewTuple(uint8(k.Protocol), end(0), end(1))
	sighting := ledger.Sighting{Tuple: tuple, Failure: c.failure(), Fresh: earlier == [2]ledger.Counts{}}
	for i, s := range c.Sides {
		sent := &sighting.Sent[i^first]
		sent.Counts = ledger.Counts{Bytes: s.Bytes - earlier[i].Bytes, Packets: s.Packets - earlier[i].Packets}
		sent.First = s.First != 0
		sent.Opened = s.Syn|c.Sides[1-i].SynAck != 0
		if c.Owner.End == uint32(i) {
			sent.Owner = c.Owner.identity()
		}
		if s.Place%2 == 0 {
			sent.ArrivedOn = int(s.Place / 2)
		}
	}
	return sighting
}

func (c *connection) counts() [2]ledger.Counts {
	return [2]ledger.Counts{
		{Bytes: c.Sides[0].Bytes, Packets: c.Sides[0].Packets},
		{Bytes: c.Sides[1].Bytes, Packets: c.Sides[1].Packets},
	}
}
