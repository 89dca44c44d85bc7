package ledger

import (
	"net/netip"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Owner is the process that made a socket, as the kernel saw it then.
type Owner struct {
	Cgroup  uint64
	PID     int
	Program [16]byte
}

// Process is a service. Its zero value stands for one that is not known.
type Process struct {
	Name, Environment string
	Kind              topology.Kind
}

// Processes names those of the machine.
type Processes interface {
	// Of names an owner, which may have ended.
	Of(Owner) Process
	// At names the process that has a socket at an address of the machine, or of a container on it.
	At(protocol uint8, end netip.AddrPort) Process
}

// Hosts gives the name for which DNS gave an address before a time, or "".
type Hosts interface {
	NameOf(address netip.Addr, at time.Time) string
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// inside reports whether the call stayed within one address, or within loopback.
func (c *call) inside() bool {
	return c.ends[0].Addr() == c.ends[1].Addr() || c.ends[0].Addr().IsLoopback() || c.ends[1].Addr().IsLoopback()
}

func (c *call) betweenServices() bool {
	return c.names[0].Name != "" && c.names[1].Name != "" && c.names[0].Name != c.names[1].Name
}

func (c call) unnamed() call {
	c.byProcess = false
	c.housesCallee = false
	c.names = [2]Process{}
	return c
}

// name is called until the connection's ends on this machine have names. One that it has stays.
func (l *Ledger) name(s *Sighting, leg leg, h *Host) {
	leg.named = true
	if !leg.directed {
		return
	}
	leg.byProcess = h.Processes != nil
	for end := range uint8(2) {
		sent := &s.Sent[end^leg.caller]
		housed := h.holds(leg.ends[end].Addr()) || h.Guests[sent.ArrivedOn]
		if !leg.byProcess || !housed || leg.names[end].Name != "" {
			continue
		}
		leg.names[end] = processAt(h, sent.Owner, &leg.call, end, s.Failure != 0)
		found := leg.names[end].Name != ""
		leg.named = leg.named && found
		leg.housesCallee = leg.housesCallee || found && end == 1
	}
	callee := leg.ends[1]
	switch {
	case leg.names[1].Name != "" || leg.inside():
	case l.servers[callee] && leg.byProcess:
		leg.names[1] = Process{Name: "svcmap"}
	case h.Hosts != nil && !h.holds(callee.Addr()):
		host := h.Hosts.NameOf(callee.Addr(), s.Start)
		if host != "" && topology.IsPublic(callee.Addr()) {
			leg.names[1] = Process{Name: host, Kind: topology.External}
		}
	}
}

func processAt(h *Host, owner Owner, c *call, end uint8, failed bool) Process {
	switch {
	case end == 0 && owner.PID != 0:
		return h.Processes.Of(owner)
	case failed && !c.inside():
		return Process{}
	}
	return h.Processes.At(c.protocol, c.ends[end])
}
