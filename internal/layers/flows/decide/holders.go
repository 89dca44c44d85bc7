package decide

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// The subject is an address, in any network. The value of each fact has its seconds. These are the tags.
const (
	// unnamed is rows that have the address for want of a name. Its detail is the endpoint, and a is a hash of that.
	// It is told the holders, and its answer has the seconds for which they were told.
	unnamed = iota
	// named is records that gave the address a name. Its detail is the holder, and a is a hash of that.
	named
	// attributed is what the inventory said. Its a is that of the unnamed fact, b is the port and when it begins, and
	// its detail is a Tenure with no times.
	attributed
)

// gateway is set in the value of an unnamed address that has stood in for a callee outside, and in the answers of all.
const gateway = 1 << 31

type address struct {
	sender
	endpoint topology.Endpoint
	seconds  seconds
	gateway  bool
}

type naming struct {
	address [16]byte
	holder  topology.Endpoint
	seconds seconds
	windows windowSet
}

func addressHash(addr netip.Addr) uint64 { return aggregate.HashAddress(addr.Unmap(), 0) }

func textFact(from sender, tag uint32, detail topology.Endpoint, value uint64) fact {
	f := from.fact(tag, xxh3.HashString(string(detail)), 0, value)
	f.setText(string(detail), "")
	return f
}

func (c *consultation) askHolders(e *evidence) error {
	s := c.step(Holders, len(e.addresses)+len(e.namings))
	for _, a := range e.addresses {
		f := textFact(a.sender, unnamed, a.endpoint, uint64(a.seconds)|gateway*uint64(bit(a.gateway)))
		s.tell(addressHash(a.endpoint.Addr()), &f)
	}
	for _, n := range e.namings {
		f := textFact(sender{windows: n.windows}, named, n.holder, uint64(n.seconds))
		s.tell(addressHash(netip.AddrFrom16(n.address)), &f)
	}
	for _, holders := range e.attributed {
		for _, tenure := range holders.Tenures {
			f := attribution(xxh3.HashString(holders.Address), wholeAddress, tenure, c.period)
			s.tell(addressHash(topology.Endpoint(holders.Address).Addr()), &f)
		}
	}
	if err := s.send(); err != nil {
		return err
	}
	for i, a := range e.addresses {
		var holders *messages.Holders
		if told := s.told(i); told != nil {
			holders = &messages.Holders{}
			if err := proto.Unmarshal(told, holders); err != nil {
				return err
			}
		}
		c.decisions.SetHolders(a.endpoint, holders)
		c.decisions.SetGateway(a.endpoint, s.answer(i)&gateway != 0)
	}
	return nil
}

func secondsIn(f *fact) seconds { return seconds(f.value & allSeconds) }

func isNaming(f *fact) bool { return f.tag == named }

func mergeHolder(known, sent *fact) {
	known.value = uint64(secondsIn(known).with(secondsIn(sent))) | (known.value|sent.value)&gateway
	if known.text == nil {
		known.text = sent.text
	}
}

// holders is who held an address in one network, also packed.
type holders struct {
	*messages.Holders
	told string
}

// addressSummary has the holders of each endpoint under which the address is unnamed.
type addressSummary struct {
	isGateway bool
	endpoints map[uint64]holders
}

func decideHolders(h *horizon) summary {
	isGateway := slices.ContainsFunc(h.facts, func(f dated) bool { return f.value&gateway != 0 })
	var kept *addressSummary
	if h.crowded() {
		kept = &addressSummary{isGateway: isGateway, endpoints: map[uint64]holders{}}
	}
	for run := range alike(h.facts) {
		if run[0].tag != unnamed {
			break
		}
		found := holders{Holders: findHolders(h, run[0], isGateway)}
		if found.Holders != nil {
			found.told = packText(found.Holders)
		}
		for _, f := range run {
			found.tell(h, f, isGateway)
		}
		if kept != nil {
			kept.endpoints[run[0].a] = found
		}
	}
	if kept == nil {
		return nil
	}
	return kept
}

func (found holders) tell(h *horizon, f dated, isGateway bool) {
	answer := gateway * bit(isGateway)
	if found.Holders != nil {
		answer |= uint32(secondsIn(f.fact))
	}
	if f.period == h.period && (answer != f.answer || found.told != f.told()) {
		h.revise(f.fact, answer, found.told, affected(f, answer, found.Holders))
	}
}

// follow takes more rows of an unnamed address, and more names of one that is nowhere unnamed.
func (s *addressSummary) follow(h *horizon, changes []change) bool {
	for _, c := range changes {
		_, known := s.endpoints[c.a]
		moreRows := c.tag == unnamed && known && (s.isGateway || c.value&gateway == 0)
		if !moreRows && (c.tag == unnamed || len(s.endpoints) > 0) {
			return false
		}
	}
	for _, c := range changes {
		if c.tag == unnamed {
			s.endpoints[c.a].tell(h, c.dated, s.isGateway)
		}
	}
	return true
}

func (s *addressSummary) bytes() int { return 256 * (1 + len(s.endpoints)) }

func packText(message proto.Message) string {
	packed, _ := proto.MarshalOptions{Deterministic: true}.Marshal(message) // its strings have been in a message before
	return string(packed)
}

// affected returns the windows of an unnamed address that a new answer treats differently. When it gets its first
// holders that is all of them, since from then on they must keep track of their pairs' aliases.
func affected(f dated, answer uint32, holders *messages.Holders) (windows windowSet) {
	before := &messages.Holders{}
	err := proto.Unmarshal([]byte(f.told()), before)
	if err != nil || (f.told() == "") != (holders == nil) || (answer^f.answer)&gateway != 0 {
		return f.windows
	}
	told := seconds(f.answer & allSeconds).in(f.period)
	for w := range f.windows.in(f.period) {
		s := w.Stretch().Within(told)
		if s.From < s.Until && !aggregate.SameHolders(before, holders, s) {
			windows = windows.with(only(w))
		}
	}
	return windows
}

// findHolders says who held an unnamed address in the period, or returns nil if nothing names it.
//
// A name that records gave at that very time comes first, because those records keep it, and the other end's must agree
// for their bytes to count once. Then comes the inventory, and last the names that records gave earlier or later.
// No record's name makes a workload of an intermediary.
func findHolders(h *horizon, address dated, isGateway bool) *messages.Holders {
	claims := recordedClaims(h.facts, topology.Endpoint(address.detail()))
	byPort := attributions(h.facts, address.a)
	if len(claims)+len(byPort) == 0 {
		return nil
	}
	holders := &messages.Holders{Candidates: candidatesOf(claims, byPort)}
	tenures := byPort[wholeAddress]
	var shown, presumed aggregate.Timeline
	if !isGateway && !slices.ContainsFunc(tenures, passesOn) {
		shown, presumed = aggregate.FromRecords(claims)
		if topology.Endpoint(address.detail()).Scope() == topology.CallingScope {
			presumed = presumed.During(whileReporting(shown))
		}
		tenures = shown.Or(tenures).Or(presumed)
	}
	holders.Tenures = tenures.During(stretchOf(h.period))
	delete(byPort, wholeAddress)
	for _, port := range slices.Sorted(maps.Keys(byPort)) {
		guests := shown.Or(byPort[port]).During(stretchOf(h.period))
		holders.Guests = append(holders.Guests, &messages.Guests{Port: uint32(port), Tenures: guests})
	}
	return holders
}

func candidatesOf(claims aggregate.Timeline, byPort map[uint16]aggregate.Timeline) (nodes []string) {
	for _, timeline := range append(slices.Collect(maps.Values(byPort)), claims) {
		for _, t := range timeline {
			nodes = append(nodes, topology.Endpoint(t.Holder).Node())
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// whileReporting is the time in which a machine is taken to report its own calls. For as long as its silence is shown as a
// gap, what others see of them is left out.
func whileReporting(shown aggregate.Timeline) topology.Stretch {
	if len(shown) == 0 {
		return topology.Stretch{}
	}
	return topology.Stretch{From: shown[0].From, Until: shown[len(shown)-1].Until + topology.AgentGapSeconds}
}

func passesOn(t *messages.Tenure) bool { return topology.Endpoint(t.Holder).Kind().Intermediary() }

// recordedClaims has a tenure for each run of windows in which records named an address in its network and scope.
func recordedClaims(facts []dated, address topology.Endpoint) (claims aggregate.Timeline) {
	_, network := address.Place()
	for _, f := range facts {
		if f.tag != named {
			continue
		}
		claimant := topology.Endpoint(f.detail())
		if _, own := claimant.Place(); own != network || claimant.Scope() != address.Scope() {
			continue
		}
		var runs aggregate.Timeline
		holder := &messages.Tenure{Holder: string(claimant.WithScope(""))}
		for w := range f.windows.in(f.period) {
			runs = runs.Then(w.Stretch().Within(secondsIn(f.fact).in(f.period)), holder)
		}
		claims = append(claims, runs...)
	}
	return claims
}
