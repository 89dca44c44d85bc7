//go:build unix

package lanes_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/lanes"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	// leastMemory gives a credit of 8 MiB, and a request takes at least 8 KiB of that.
	leastMemory   = "128MiB"
	pastTheCredit = 1100
	senders       = 10
)

var allLayers = []lanes.Layer{lanes.Network, lanes.IPC, lanes.Trace}

func serve(t *testing.T, args ...string) *lanes.Site {
	site := lanes.NewSite(t, harness.Serve(t, append(args, "--memory", leastMemory)...))
	for _, layer := range allLayers {
		site.Delay(layer)
	}
	return site
}

// flood offers more requests than there is credit for. Each sender gives up at its first refusal.
func flood(site *lanes.Site, call lanes.Call, at time.Time) {
	var group sync.WaitGroup
	for range senders {
		group.Go(func() {
			for range pastTheCredit / senders {
				if site.Offer(call, at) != nil {
					return
				}
			}
		})
	}
	group.Wait()
}

// requireTheRestGoesOn has more flows taken than there is credit for, and sees those and calls of other layers.
func requireTheRestGoesOn(site *lanes.Site, layers ...lanes.Layer) {
	flows := lanes.Call{Layer: lanes.Network, Caller: "steady"}
	for site.Acknowledged(flows) < pastTheCredit {
		site.Send(flows, site.Recent)
		flood(site, flows, site.Recent)
	}
	site.AwaitShown(flows)
	for _, layer := range layers {
		site.Delay(layer)
	}
}

func TestAFailingNamespaceHoldsUpOnlyItsLayer(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*lanes.Database, string) func(){
		"writes": (*lanes.Database).FailWrites,
		"reads":  (*lanes.Database).FailReads,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := lanes.StartDatabase(t)
			site := serve(t, "--store", database.URL)
			mend := fail(database, "ipc_windows")
			held := lanes.Call{Layer: lanes.IPC, Caller: "held"}
			site.Send(held, site.Recent)
			acknowledged := time.Now()
			flood(site, held, site.Recent)

			requireTheRestGoesOn(site, lanes.Network, lanes.Trace)
			site.RequireHeldUp(site.Recent, acknowledged)
			mend()
			site.RequireExact()
		})
	}
}

func TestALateRecordWaitsAloneForTheColdBucket(t *testing.T) {
	t.Parallel()
	server := testenv.StartSeaweed(t)
	for name, fail := range map[string]func(*testenv.Gate){"down": (*testenv.Gate).Shut, "hung": (*testenv.Gate).Hang} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bucket := lanes.NewBucket(t, server, name)
			site := serve(t, bucket.Args()...)
			late := lanes.Call{Layer: lanes.Network, Caller: "late"}
			old := site.Cool(bucket, late)
			fail(bucket.Gate)
			site.Send(late, old)
			acknowledged := time.Now()

			requireTheRestGoesOn(site, allLayers...)
			site.RequireHeldUp(old, acknowledged)
			bucket.Open()
			site.RequireExact()
		})
	}
}

func TestASegmentThatAlwaysFailsIsSetAsideUntilARetry(t *testing.T) {
	t.Parallel()
	database := lanes.StartDatabase(t)
	site := serve(t, "--store", database.URL)
	poison := lanes.Call{Layer: lanes.Network, Caller: "poisonous"}
	mend := database.FailMerges(poison.Caller)
	site.Send(poison, site.Recent)
	acknowledged := time.Now()

	requireTheRestGoesOn(site, allLayers...)
	var later []lanes.Call
	for n := range 100 { // so that some share the segment's lane
		later = append(later, lanes.Call{Layer: lanes.Network, Caller: fmt.Sprint("later-", n)})
		site.Send(later[n], site.Recent)
	}
	for _, call := range later {
		site.AwaitShown(call)
	}
	site.RequireHeldUp(site.Recent, acknowledged)

	site.Kill()
	site.Start()
	site.Delay(lanes.Network)
	site.RequireHeldUp(site.Recent, acknowledged)

	mend()
	retry := harness.Run(t, "cluster", "retry", "--server", site.URL)
	require.Zero(t, retry.Status, retry.Stderr)
	site.RequireExact()
}

func TestAClientThatHangsUpCancelsNoWork(t *testing.T) {
	t.Parallel()
	database := lanes.StartDatabase(t)
	site := lanes.NewSite(t, harness.Serve(t, "--store", database.URL))
	mend := database.StallWrites(layout.Links)
	waiting, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	outcome := make(chan error, 1)
	hasty := lanes.Call{Layer: lanes.Network, Caller: "hasty"}
	go func() { outcome <- site.SendAndWait(waiting, hasty, site.Recent) }()

	database.AwaitStall()
	hangUp()
	require.ErrorIs(t, <-outcome, context.Canceled)
	time.Sleep(time.Second) // for the server to see it; too short a time would only weaken the test
	mend()
	site.RequireExact()
	require.Zero(t, site.Metric("svcmap_failed_rounds_total"))
}
