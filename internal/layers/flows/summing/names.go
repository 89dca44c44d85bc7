package summing

import (
	"net/netip"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// stamp keeps when a record with a nameless address started, so that the address can be judged later.
//
// Slots multiply rows. With no inventory and no names nearly all rows are nameless and will stay so, and they get none.
// Nor does a relay, which is mostly a machine that keeps its address.
func (s *Summer) stamp(row *aggregate.Row, r *subject) {
	row.Times = aggregate.OneTime(r.Start)
	if !r.nameless {
		return
	}
	if len(s.book.inventory.Services()) > 0 || r.Labels != nil && len(r.Labels.SrcName)+len(r.Labels.DstName) > 0 {
		row.Slot = aggregate.SlotOf(r.Start) | row.Slot&aggregate.Spreads
	}
}

// noteNames keeps the names that a record gives to private addresses, for the records that lack them.
func (s *Summer) noteNames(r *subject, keys []uint64) {
	for end, addr := range [2]netip.Addr{sender: r.Src, receiver: r.Dst} {
		t := &s.book.tenures.Values[r.addresses[end].tenure()]
		if t.overruled || t.holder != r.holders[end] {
			s.noteOverruled(r, end)
		}
		if !t.carried {
			continue
		}
		holder := t.holder
		if roles := &r.Labels.Roles; roles.Caller != flow.Unknown {
			var named bool
			if holder, named = s.book.claim(holder, roles, flow.Src+flow.End(end)); !named {
				continue
			}
		}
		w := r.window
		s.namings.reserve(1)
		place := s.namings.at(topology.Mix(keys[end], uint64(w.number)) | 1)
		if *place == 0 {
			w.namings = append(w.namings, aggregate.Naming{Address: addr.As16(), Holder: holder})
			*place = uint32(len(w.namings))
		}
		w.namings[*place-1].Times.Merge(aggregate.OneTime(r.Start))
	}
}

// noteOverruled keeps, once for each window, that the inventory's name took the place of one that a record carried.
// The connection's other end may have been read while that name still stood.
func (s *Summer) noteOverruled(r *subject, end int) {
	carried := [2]string{sender: r.Labels.SrcName, receiver: r.Labels.DstName}[end]
	if carried == "" {
		return
	}
	w := r.window
	holder := r.holders[end]
	s.namings.reserve(1)
	noted := s.namings.at(topology.Mix(xxh3.HashString(carried)+uint64(w.number), s.book.names[holder]) | 1)
	if *noted != 0 {
		return
	}
	*noted = 1
	binding := calls.Binding{
		Relation: calls.Overrules, Name: plain(carried), Service: s.dictionary.Endpoints.Values[holder].Name(),
	}
	if binding.Name != binding.Service {
		w.bindings = append(w.bindings, binding.String())
	}
}
