package main

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/lanes"
	"github.com/svcmap/svcmap/test/testenv"
)

// faultLag is how many seconds the rest of the map may be behind during a fault.
const faultLag = 10

// behind sends records to each of the layers in turn, from the start of a fault, and judges the worst delay.
func (b *bench) behind(what string, site *lanes.Site, layers ...lanes.Layer) {
	var seconds []float64
	for began := time.Now(); time.Since(began) < time.Duration(b.runs)*steadyTimePerRun; time.Sleep(recordPause) {
		seconds = append(seconds, site.Delay(layers[len(seconds)%len(layers)]).Seconds())
	}
	b.visibleWithin(what, seconds, faultLag)
}

func faultNamespace(b *bench) error {
	return once(func(t testing.TB) {
		database := lanes.StartDatabase(t)
		site := lanes.NewSite(t, b.serve(t, "--store", database.URL))
		for _, fault := range []struct {
			name string
			fail func(namespace string) (mend func())
		}{{"writes", database.FailWrites}, {"reads", database.FailReads}} {
			site.Delay(lanes.IPC)
			mend := fault.fail("ipc_windows")
			site.Send(lanes.Call{Layer: lanes.IPC, Caller: "held"}, site.Recent)
			b.behind("other layers, while "+fault.name+" of ipc_windows fail", site, lanes.Network, lanes.Trace)
			mend()
			site.RequireExact()
		}
	})
}

func faultSegment(b *bench) error {
	return once(func(t testing.TB) {
		database := lanes.StartDatabase(t)
		site := lanes.NewSite(t, b.serve(t, "--store", database.URL))
		poison := lanes.Call{Layer: lanes.Network, Caller: "poisonous"}
		database.FailMerges(poison.Caller)
		site.Send(poison, site.Recent)
		b.behind("flows after a segment that always fails", site, lanes.Network)
	})
}

func faultBucket(b *bench) error {
	return once(func(t testing.TB) {
		server := testenv.StartSeaweed(t)
		for _, fault := range []struct {
			name string
			fail func(*testenv.Gate)
		}{{"down", (*testenv.Gate).Shut}, {"hung", (*testenv.Gate).Hang}} {
			bucket := lanes.NewBucket(t, server, fault.name)
			site := lanes.NewSite(t, b.serve(t, bucket.Args()...))
			late := lanes.Call{Layer: lanes.Network, Caller: "late"}
			old := site.Cool(bucket, late)
			fault.fail(bucket.Gate)
			site.Send(late, old)
			b.behind("new flows, after a late one while the bucket is "+fault.name, site, lanes.Network)
			bucket.Open()
			site.RequireExact()
		}
	})
}

// faultPeer has one of three members listen behind a gate, which then lets none of its peers through.
func faultPeer(b *bench) error {
	return once(func(t testing.TB) {
		args := clusterArgs(t)
		listen := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
		gate := testenv.StartGate(t, listen)
		b.serve(t, append([]string{"--cluster-listen", listen, "--cluster-advertise", gate.Address}, args...)...)
		site := lanes.NewSite(t, b.serveMany(t, clusterSize-1, args...)[0])
		site.Delay(lanes.Network)
		gate.Hang()
		b.behind("all layers, while no peer reaches one member", site, lanes.Network, lanes.IPC, lanes.Trace)
		gate.Open()
		site.RequireExact()
	})
}

// faultSlow throttles the writes of one request. The time that they take grows with -runs, and not with -edges.
func faultSlow(b *bench) error {
	return once(func(t testing.TB) {
		graph := namedServices(b.edges, lastWindow())
		rate := max(b.edges/b.runs, 1)
		member := b.serve(t, "--inventory", harness.File(t, inventoryFile, graph.inventory), "--write-rate", fmt.Sprint(rate))
		began := time.Now()
		member.OK(http.MethodPost, "/v1/ingest", graph.records(b.edges))
		settle(t, member)
		fmt.Printf("  %d edges at %d bytes a second took %.0f s\n", b.edges, rate, time.Since(began).Seconds())
		require.Len(t, member.Map().Edges, b.edges)
		failed := member.Metric("svcmap_failed_rounds_total")
		b.verdict(failed == 0, "rounds that began again: %.0f, target 0", failed)
	})
}
