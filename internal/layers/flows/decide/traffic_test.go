package decide_test

import (
	"net/netip"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/messages"
)

const (
	lanes  = 3
	shards = 2
)

// The traffic is drawn from few of everything, so that its evidence meets.
var (
	services = []topology.Endpoint{
		topology.NewEndpoint(topology.Service, "web", "", ""), topology.NewEndpoint(topology.Service, "api", "", ""),
		topology.NewEndpoint(topology.Database, "db", "", ""),
	}
	addresses = []topology.Endpoint{
		topology.NewEndpoint(topology.Address, "10.0.0.1", "", ""), topology.NewEndpoint(topology.Address, "10.0.0.2", "", ""),
	}
	outside   = topology.NewEndpoint(topology.Internet, "203.0.113.1", "", "")
	endpoints = append(append([]topology.Endpoint{outside}, services...), addresses...)
	// windows lie in four periods.
	windows = []topology.Window{720, 721, 722, 791, 792, 800, 870, 940}
)

// inventory gives the second address to api, and from the middle of window 721 to db, with a declared port.
func inventory(addr netip.Addr, _ string, at int64) ([]decide.Claim, int64) {
	const change, never = 721*topology.WindowSeconds + 150, 1 << 40
	switch {
	case addr != addresses[1].Addr():
		return nil, never
	case at < change:
		return []decide.Claim{{Holder: services[1]}}, change
	}
	return []decide.Claim{{Holder: services[2], Declared: []uint16{20001}}, {Port: 20001, Holder: services[0]}}, never
}

// item is a piece of a segment: one row, naming or holding.
type item struct {
	at   place
	sums []byte
}

type place struct {
	window topology.Window
	lane   int
}

func (p place) message() *messages.WindowShard {
	return &messages.WindowShard{Window: uint32(p.window), Shard: uint32(p.lane)}
}

// mix says what the traffic may have.
type mix struct{ names, observers, routers bool }

func anyTraffic(t *rapid.T) []item {
	m := mix{rapid.Bool().Draw(t, "names"), rapid.Bool().Draw(t, "observers"), rapid.Bool().Draw(t, "routers")}
	return rapid.SliceOfN(rapid.Custom(m.item), rapid.IntRange(1, 30).Draw(t, "least"), 60).Draw(t, "traffic")
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func anyHeld(t *rapid.T) uint64 {
	addr := netip.AddrFrom4([4]byte{10, 0, 0, pick[byte](t, "address", 1, 2, 3, 4, 5)})
	holder := pick(t, "holder", services[0], services[0], services[0], services[1])
	return aggregate.HeldAddress(aggregate.HashAddress(addr, 0), xxh3.HashString(holder.Name()))
}

func (m mix) item(t *rapid.T) item {
	at := place{window: pick(t, "window", windows...)}
	times := aggregate.OneTime(pick[int64](t, "second", 0, 100, 145, 155, 299))
	dictionary := aggregate.NewDictionary()
	var add func(*aggregate.SumsEncoder)
	switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
	case kind == 9 && m.names:
		holder := dictionary.Endpoints.ID(pick(t, "holder", services...))
		naming := aggregate.Naming{Address: pick(t, "address", addresses...).Addr().As16(), Holder: holder, Times: times}
		add = func(e *aggregate.SumsEncoder) { e.AddNaming(naming) }
	case (kind == 7 || kind == 8) && m.observers:
		holding := aggregate.Holding{Observer: pick[uint64](t, "observer", 3, 5, 7, 9, 11, 8, 10, 12), Address: anyHeld(t)}
		add = func(e *aggregate.SumsEncoder) { e.AddHolding(holding) }
	default:
		row := m.row(t, dictionary, times)
		at.lane = topology.Partition(dictionary.Endpoints.Values[row.Caller].Node(), lanes)
		add = func(e *aggregate.SumsEncoder) { e.Add(&row, row.Observation) }
	}
	encoder := aggregate.NewSumsEncoder(dictionary, 1)
	add(encoder)
	sums, err := encoder.Sums.MarshalVT()
	require.NoError(t, err)
	return item{at, sums}
}

func (m mix) row(t *rapid.T, dictionary *aggregate.Dictionary, times aggregate.Times) aggregate.Row {
	caller := pick(t, "caller", endpoints...)
	callee := pick(t, "callee", endpoints...)
	row := aggregate.Row{Ends: topology.Ends{{Bytes: 100, Packets: 1}}, Key: aggregate.Key{
		Caller: dictionary.Endpoints.ID(caller), Callee: dictionary.Endpoints.ID(callee),
		Port: pick[uint16](t, "port", 700, 8080, 12000, 12001, 20000),
		Basis: pick(t, "basis", topology.ByLowerPort, topology.ByLowerPort, topology.ByLowerPort, topology.ByFirstSender,
			topology.ByLowerPort, topology.ByRecord, topology.Blocked),
	}}
	signs := pick(t, "signs", aggregate.Payload|aggregate.CallerSent, aggregate.Payload|aggregate.CalleeSent, aggregate.CalleeSent)
	row.PortUse = aggregate.OnePort(pick[uint16](t, "other port", 20000, 20001, 20001, 40000), signs)
	if row.Basis == topology.ByFirstSender {
		row.Port = 0
		row.PortUse = aggregate.OnePort(pick[uint16](t, "first second", 0, 5), signs)
	} else if rapid.IntRange(0, 15).Draw(t, "busy") == 15 {
		row.PortUse = aggregate.PortUse{Least: 33000, Greatest: 60000, Spread: 0xfff, Signs: signs}
	}
	observation := m.observation(t)
	if caller.Kind() == topology.Address || callee.Kind() == topology.Address || observation.Via != "" {
		row.Times = times
		row.Slot = pick[uint8](t, "slot", 0, 1)
	}
	row.Observation = dictionary.Observations.ID(observation)
	if observation.Vantage == topology.AtRouter {
		dictionary.Samples.AddConnection(row.Observation, pick[uint32](t, "connection", 1, 2, 3, 4))
	}
	return row
}

func (m mix) observation(t *rapid.T) aggregate.Observation {
	switch kind := rapid.IntRange(0, 9).Draw(t, "observation"); {
	case kind < 4 && m.observers:
		observer := pick[uint64](t, "observer", 3, 5, 7, 9, 8, 10, 12, 14)
		return aggregate.Observation{Observer: observer, Addresses: [2]uint64{anyHeld(t), anyHeld(t)}}
	case kind < 6 && m.observers:
		return aggregate.Observation{Presumed: true}
	case kind < 8 && m.routers:
		course := [2]uint64{1 << 40, pick[uint64](t, "course", 7, 9)}
		return aggregate.Observation{Vantage: topology.AtRouter, Observer: pick[uint64](t, "router", 3, 5, 7), Addresses: course}
	case kind == 9 && m.names:
		vantage := pick(t, "vantage", topology.AtRelay, topology.AtRelay, topology.AtGateway)
		return aggregate.Observation{Vantage: vantage, Via: pick(t, "via", addresses...)}
	}
	return aggregate.Observation{}
}
