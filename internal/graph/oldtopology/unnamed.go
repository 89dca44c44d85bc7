package oldtopology

import (
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Unnamed is the private addresses that had no name when their records of one period were read, and what the inventory
// has said of them since.
type Unnamed struct {
	// Changed is set by whatever makes the stored form out of date.
	Changed   bool
	addresses map[Endpoint]*unnamed
}

type unnamed struct {
	presence
	attributed timeline
}

// learn takes in a window's totals, and reports whether an address was new to the window.
func (u *Unnamed) learn(w Window, sums *messages.Sums) (news bool) {
	ends := make([]Times, len(sums.Endpoints))
	vias := make([]Times, 1+WitnessCount(sums))
	var row Row
	for i, traits := range sums.Traits {
		row.unpack(traits, sums.OtherPorts[i])
		if row.Times != (Times{}) {
			ends[sums.Callers[i]].Merge(row.Times)
			ends[sums.Callees[i]].Merge(row.Times)
			vias[sums.Witness[i]].Merge(row.Times)
		}
	}
	for i, endpoint := range sums.Endpoints {
		news = u.note(Endpoint(endpoint), w, ends[i]) || news
	}
	for n := 1; n < len(vias); n++ {
		via := WitnessAt(sums, uint32(n)).Via
		news = via != "" && u.note(via, w, vias[n]) || news
	}
	return news
}

func (u *Unnamed) note(endpoint Endpoint, w Window, times Times) (newWindow bool) {
	if times == (Times{}) || endpoint.Kind() != Address {
		return false
	}
	address := u.addresses[endpoint]
	if address == nil {
		address = &unnamed{}
		u.addresses[endpoint] = address
	}
	before := address.windows
	u.Changed = address.add(w, times) || u.Changed
	return address.windows != before
}

// Lookup tells who held an address at a time, and until when that answer holds. With no holder, it is empty.
type Lookup func(addr netip.Addr, network string, at int64) (holder Endpoint, ports []uint16, until int64)

// Attribute asks who held each address while it was unnamed. The first answer for a time stands, so that later edits
// rename no history. If there was news, it returns a window of the period.
func (u *Unnamed) Attribute(lookup Lookup) (latest Window, news bool) {
	for endpoint, address := range u.addresses {
		if address.attributed.throughout(address.stretch) != nil {
			continue
		}
		var found timeline
		addr := endpoint.Addr()
		_, network := endpoint.Place()
		for at := address.from; at < address.until; {
			holder, ports, until := lookup(addr, network, at)
			if holder != "" {
				found = found.then(stretch{at, min(until, address.until)}, newTenure(holder, ports))
			}
			at = max(until, at+1)
		}
		if all := address.attributed.or(found); !all.agrees(address.attributed, address.stretch) {
			address.attributed = all
			u.Changed = true
			latest = max(latest, WindowAt(address.until-1))
			news = true
		}
	}
	return latest, news
}

func newTenure(holder Endpoint, ports []uint16) *messages.Tenure {
	t := &messages.Tenure{Holder: string(holder)}
	for _, port := range ports {
		t.Ports = append(t.Ports, uint32(port))
	}
	return t
}

// Encode returns the stored form.
func (u *Unnamed) Encode() *messages.Unnamed {
	out := &messages.Unnamed{}
	for endpoint, address := range u.addresses {
		out.Endpoints = append(out.Endpoints, string(endpoint))
		out.Times = address.appendTo(out.Times)
		if len(address.attributed) > 0 {
			out.Attributed = append(out.Attributed, &messages.Holders{Address: string(endpoint), Tenures: address.attributed})
		}
	}
	return out
}

// DecodeUnnamed reads what Encode wrote.
func DecodeUnnamed(in *messages.Unnamed) *Unnamed {
	u := &Unnamed{addresses: make(map[Endpoint]*unnamed, len(in.Endpoints))}
	for i, endpoint := range in.Endpoints {
		u.addresses[Endpoint(endpoint)] = &unnamed{presence: presenceOf(in.Times[4*i:])}
	}
	for _, holders := range in.Attributed {
		u.addresses[Endpoint(holders.Address)].attributed = slices.Clip(holders.Tenures)
	}
	return u
}
