package ledger

import "net/netip"

// translate makes one connection of the tuples that the machine rewrites into each other.
func (l *Ledger) translate(sightings []Sighting, h *Host) {
	open := map[Tuple]*Sighting{}
	for i := range sightings {
		s := &sightings[i]
		if _, known := l.memory.get(s.Tuple); s.Fresh || !known {
			open[s.Tuple] = s
		}
	}
	if len(open) == 0 {
		return
	}
	seen := map[Tuple]bool{}
	h.Translations(func(t Translation) {
		wanted := false
		for _, ends := range t.legs() {
			tuple, _ := NewTuple(t.Protocol, ends[0], ends[1])
			if open[tuple] != nil {
				wanted = true
				seen[tuple] = true
			}
		}
		if wanted {
			l.join(&t, h)
		}
	})
	// A tuple that was translated once may be used again without. A short connection's last packets may outlast the
	// machine's note of it, so only a new handshake shows that.
	for tuple, s := range open {
		if known, found := l.memory.get(tuple); found && known.translated && !seen[tuple] && s.reopened() {
			l.memory.forget(tuple)
		}
	}
}

func (l *Ledger) join(t *Translation, h *Host) {
	joined := &connection{call: translated(t, h), translated: true}
	own, _ := NewTuple(t.Protocol, t.Caller, t.Dialled)
	if known, found := l.memory.get(own); found && (known.hidden || known.translated && known.unnamed() == joined.call) {
		joined = known.connection
	}
	// Backwards, so that a tuple that is several legs has the lowest number.
	legs := t.legs()
	for i := len(legs) - 1; i >= 0; i-- {
		tuple, caller := NewTuple(t.Protocol, legs[i][0], legs[i][1])
		l.memory.put(tuple, leg{connection: joined, number: uint8(i + 1), caller: uint8(caller)})
	}
}

// translated describes a connection as a gateway's flow log would: the caller, the gateway's address, and the far end.
func translated(t *Translation, h *Host) call {
	c := call{ends: [2]netip.AddrPort{t.Caller, t.Callee}, protocol: t.Protocol, directed: true}
	own := func(end netip.AddrPort) bool { return h.holds(end.Addr()) }
	if own(t.Caller) {
		c.ends[0] = t.Source // as the callee knows this machine
	} else {
		c.seat = neither
	}
	switch {
	case own(t.Callee):
		// Redirected to this machine, which answers as whatever was dialled.
		c.ends[1] = t.Dialled
		if own(t.Dialled) {
			c.seat = 1
		}
	case t.Dialled.Addr() != t.Callee.Addr():
		c.gateway = t.Dialled.Addr()
		c.seat = 0
	case t.Source.Addr() != c.ends[0].Addr():
		c.gateway = t.Source.Addr()
		c.seat = 0
	}
	return c
}
