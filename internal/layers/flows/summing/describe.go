package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// The indexes of a record's ends.
const (
	sender   = 0
	receiver = 1
)

// A TCP packet of up to this many bytes may be nothing but headers.
const headerBytes = 80

// subject is the record being described, and what has been decided of it.
type subject struct {
	*flow.Record
	window    *window
	addresses [2]*address
	holders   [2]uint32
	// caller is the index of the end that called, or is presumed to have.
	caller int
	// nameless is set if an end, or the gateway between them, is a private address with no name.
	nameless bool
	// namelessRelay is set if only a name could make an intermediary of the address that stood in for an end.
	namelessRelay bool
	// queued is set if the row must pass through the queue, which has its observation.
	queued bool
}

// describe fills in the row that a record adds to.
func (s *Summer) describe(row *aggregate.Row, r *subject) {
	from := s.book.holder(r.addresses[sender], r.Record, flow.Src)
	to := s.book.holder(r.addresses[receiver], r.Record, flow.Dst)
	fromTraits := &s.book.traits[from]
	toTraits := &s.book.traits[to]
	if fromTraits.shared || toTraits.shared {
		from = s.book.onPort(from, r.Src, r.SrcPort, r.Start)
		to = s.book.onPort(to, r.Dst, r.DstPort, r.Start)
		if r.Primary && !r.Denied {
			from = s.book.between(from, r.Dst, r.Record)
			to = s.book.between(to, r.Src, r.Record)
		}
		fromTraits = &s.book.traits[from]
		toTraits = &s.book.traits[to]
	}
	if fromTraits.kind == topology.Internet && toTraits.kind == topology.Internet {
		// One of them is the user's own, as with IPv6, and the record does not say which.
		from = s.book.inside(r.Src)
		to = s.book.inside(r.Dst)
	}
	r.holders[sender] = from
	r.holders[receiver] = to
	r.nameless = fromTraits.nameless || toTraits.nameless
	r.namelessRelay = false
	r.queued = false

	caller := index(r.SrcPort < r.DstPort)
	basis := topology.ByLowerPort
	if r.Opener != flow.Unknown || r.Denied || r.SrcPort == r.DstPort || fromTraits.declares || toTraits.declares ||
		s.book.traits[r.holders[caller]].listens {
		caller, basis = s.overrule(r, caller)
	}
	caller &= 1
	r.caller = caller
	ports := [2]uint16{r.SrcPort, r.DstPort}
	signs := aggregate.CallerSent << caller
	if r.Bytes-1 >= headerBytes*r.Packets || r.Protocol != flow.TCP { // a record with no counts may hold anything
		signs |= aggregate.Payload
	}
	row.Caller = r.holders[caller]
	row.Callee = r.holders[caller^1]
	row.Port = ports[caller^1]
	row.Basis = basis
	row.PortUse = aggregate.OnePort(ports[caller], signs)
	row.Observation = r.window.atEnds
	row.Ends = topology.Ends{}
	if r.Denied {
		s.describeDenied(row, r)
		return
	}
	if basis == topology.ByFirstSender {
		row.PortUse = aggregate.OnePort(aggregate.SecondOf(r.Start), signs)
	}
	row.Ends[s.observation(row, r)&1] = topology.CountsOf(r.Record)
}

func (s *Summer) describeDenied(row *aggregate.Row, r *subject) {
	row.Basis = topology.Blocked
	if r.Unanswered {
		row.Basis = topology.TimedOut
	}
	end := topology.AtCallee
	if s.book.traits[row.Caller].kind == topology.Internet {
		// Scans would otherwise cost a row for each record.
		row.Caller = s.book.number(topology.WholeInternet)
		row.Port = 0
		if r.Report != 0 {
			s.observation(row, r) // another sensor may repeat the record
		}
	} else {
		end = s.observation(row, r)
	}
	row.Ends[end].Packets = 1
}

// noteTime keeps when in its window a timely record was sent. Scans are no sign of anyone's health, and so cost no finer rows
// than traffic.
func (s *Summer) noteTime(row *aggregate.Row, r *subject) {
	r.window.timely = true
	if r.ByMinute {
		r.window.byMinute++
		row.Slot = aggregate.MinuteOf(r.Start) | aggregate.Spreads
	}
	switch {
	case r.Denied && s.book.traits[row.Caller].kind != topology.Internet:
		row.Slot = aggregate.SlotOf(r.Start) | aggregate.Spreads
		r.window.failed = true
	case !r.Denied && !r.Unanswered:
		row.Answered = aggregate.OneSlot(r.Start)
		r.window.answered = max(r.window.answered, r.Start)
	}
}

// overrule looks for better evidence of who called than the lower port, by which the presumed end did.
func (s *Summer) overrule(r *subject, presumed int) (caller int, basis topology.Basis) {
	if r.Opener != flow.Unknown {
		return int(r.Opener - flow.Src), topology.ByRecord
	}
	fromListener := s.book.declaresPort(r.holders[sender], r.SrcPort)
	switch toListener := s.book.declaresPort(r.holders[receiver], r.DstPort); {
	case fromListener != toListener:
		return index(fromListener), topology.ByDeclaredPort
	case r.SrcPort == r.DstPort || r.Denied && !looksLikeReply(r.Record, s.book.traits[r.holders[sender]].kind):
		return sender, topology.ByFirstSender
	case min(r.SrcPort, r.DstPort) >= topology.FirstUnprivilegedPort && !r.Denied &&
		s.listeners.settles(socket(r.holders[presumed], max(r.SrcPort, r.DstPort), r.window),
			r.holders[presumed^1], min(r.SrcPort, r.DstPort), r.window):
		return presumed ^ 1, topology.ByRepeatedPort
	}
	return presumed, topology.ByLowerPort
}

// looksLikeReply reports whether a denied record is the answer to a call, which a stateless filter can block.
func looksLikeReply(r *flow.Record, from topology.Kind) bool {
	return from != topology.Internet && r.SrcPort < r.DstPort && r.SrcPort < topology.FirstEphemeralPort &&
		(r.SrcPort < topology.FirstUnprivilegedPort || r.DstPort >= topology.FirstEphemeralPort)
}

func index(second bool) int {
	if second {
		return 1
	}
	return 0
}
