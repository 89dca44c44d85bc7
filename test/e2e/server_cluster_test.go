package e2e_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestServerCountsOnceAcrossMembers(t *testing.T) {
	t.Parallel()
	fleet := serverFleet(t, 4, 4000, time.Hour)
	args := []string{"--inventory", fleet.inventory, "--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...)}
	half := len(fleet.lines) / 2
	file := harness.File(t, "flows", fleet.body(fleet.lines[half:]))

	var clients sync.WaitGroup
	for _, member := range members {
		clients.Go(func() {
			for i, lines := range slices.Collect(slices.Chunk(fleet.lines[:half], 500)) {
				deliver(t, member, i, fleet.body(lines))
			}
			assert.Zero(t, harness.Run(t, "ingest", "--server", member.URL, file).Status)
		})
	}
	clients.Wait()
	assert.NoError(t, fleet.truth.Check(members[0].Map()))
	require.Zero(t, members[0].Stop())
	assert.NoError(t, fleet.truth.Check(members[1].Map()))
}
