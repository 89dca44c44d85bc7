package summing_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

// logger is a host, or a router that sees the traffic of some addresses.
type logger struct {
	name      string
	addresses []netip.Addr
	// tells says that its records name its end.
	tells bool
}

func anyHosts(t *rapid.T, service string, subnet byte) (hosts []logger, addresses []netip.Addr) {
	for host := range rapid.IntRange(1, 3).Draw(t, "hosts") {
		l := logger{name: fmt.Sprint(service, host), tells: rapid.IntRange(0, 3).Draw(t, "tells") == 0}
		for address := range rapid.IntRange(1, 3).Draw(t, "addresses") {
			l.addresses = append(l.addresses, netip.AddrFrom4([4]byte{10, subnet, byte(host), byte(address)}))
		}
		hosts = append(hosts, l)
		addresses = append(addresses, l.addresses...)
	}
	return hosts, addresses
}

func (l *logger) appendRecord(records []flow.Record, record flow.Record, omitsEnd bool) []flow.Record {
	end := flow.Src
	if !slices.Contains(l.addresses, record.Src) {
		end = flow.Dst
		if !slices.Contains(l.addresses, record.Dst) {
			return records
		}
	}
	record.Observer = flow.ObserverID([]byte(l.name))
	if l.tells && !omitsEnd {
		record.SeenAt = end
	}
	return append(records, record)
}

// anyTraffic returns what hosts and routers log of calls from web to db, and the true bytes.
func anyTraffic(t *rapid.T) (records []flow.Record, truth uint64) {
	loggers, clients := anyHosts(t, "web", 1)
	more, servers := anyHosts(t, "db", 2)
	loggers = append(loggers, more...)
	for router := range rapid.IntRange(0, 2).Draw(t, "routers") {
		loggers = append(loggers, logger{name: fmt.Sprint("router", router), addresses: clients})
	}
	for i := range rapid.IntRange(1, 12).Draw(t, "connections") {
		record := flow.Record{
			Src: rapid.SampledFrom(clients).Draw(t, "client"), Dst: rapid.SampledFrom(servers).Draw(t, "server"),
			SrcPort: uint16(40000 + i), DstPort: 443, Bytes: 100 << i, Packets: 1,
			Start:  periodStart + rapid.Int64Range(0, 900).Draw(t, "start"),
			Labels: &flow.Labels{SrcName: "web", DstName: "db"},
		}
		truth += record.Bytes
		omitsEnd := rapid.Bool().Draw(t, "omits end")
		for _, l := range loggers {
			records = l.appendRecord(records, record, omitsEnd)
		}
	}
	return records, truth
}

func TestHostsWithSeveralAddressesCountOnceInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records, truth := anyTraffic(t)
		edge := counted(t, records, len(records))
		require.Equal(t, truth, edge.Counts.Bytes)
		shuffled := rapid.Permutation(records).Draw(t, "order")
		require.Equal(t, edge, counted(t, shuffled, rapid.IntRange(1, len(records)).Draw(t, "batch")))
	})
}

func presumingSummer() *summing.Summer {
	summer := summing.New(&inventory.Inventory{})
	summer.PresumeAtOnce()
	return summer
}

func TestPresumedEndsGiveTheTrueCountOrAMarkInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records, truth := anyTraffic(t)
		summers := []*summing.Summer{presumingSummer(), presumingSummer(), summing.New(&inventory.Inventory{})}
		summers = summers[:rapid.IntRange(1, len(summers)).Draw(t, "summers")]
		if rapid.Bool().Draw(t, "shuffled") {
			records = rapid.Permutation(records).Draw(t, "order")
		} else {
			slices.SortStableFunc(records, func(a, b flow.Record) int { return cmp.Compare(a.Observer, b.Observer) })
		}
		edge := countedBy(t, records, rapid.IntRange(1, len(records)).Draw(t, "batch"), summers...)
		if edge.Doubts&flow.ObserversEnd == 0 {
			require.Equal(t, truth, edge.Counts.Bytes)
		}
	})
}

// meshOf is what each of so many clients and servers, with one address each, logs of a call between each two.
func meshOf(hosts byte) (records []flow.Record) {
	for client := range hosts {
		for server := range hosts {
			record := flow.Record{
				Src: netip.AddrFrom4([4]byte{10, 0, 1, client}), Dst: netip.AddrFrom4([4]byte{10, 0, 2, server}),
				SrcPort: 40000, DstPort: 443, Bytes: 100, Packets: 1, Start: periodStart,
				Labels: &flow.Labels{SrcName: "web", DstName: "db"},
			}
			for _, host := range []netip.Addr{record.Src, record.Dst} {
				record.Observer = flow.ObserverID(host.AsSlice())
				records = append(records, record)
			}
		}
	}
	return records
}

func TestALargeFleetOfObserversCostsRowsByItsEdgesAndIsNotInDoubt(t *testing.T) {
	records := meshOf(100)
	summer := summing.New(&inventory.Inventory{})
	edge := countedBy(t, records, 4096, summer)
	require.EqualValues(t, 100*100*100, edge.Counts.Bytes)
	require.Zero(t, edge.Doubts)

	summer.Accept(records)
	require.Less(t, summer.Rows(), 200)
}

// Only in the third period does db's interface get a second peer, which shows its address. That seats it in the second.
func TestAnInterfaceThatIsSeatedOnlyInTheNextPeriodCountsOnce(t *testing.T) {
	const period = topology.WindowsPerPeriod * topology.WindowSeconds
	var records []flow.Record
	for i, client := range []string{"10.0.0.1", "10.0.0.1", "10.0.0.2"} {
		for _, observer := range []string{client, "db"} {
			records = append(records, flow.Record{
				Src: netip.MustParseAddr(client), Dst: netip.MustParseAddr("10.0.1.1"), SrcPort: 40000, DstPort: 443,
				Start: periodStart + int64(i)*period, Bytes: 100 << i, Packets: 1,
				Observer: flow.ObserverID([]byte(observer)), Primary: true,
				Labels: &flow.Labels{SrcName: "web", DstName: "db"},
			})
		}
	}
	require.EqualValues(t, 700, counted(t, records, 1).Counts.Bytes)
}
