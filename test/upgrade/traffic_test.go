//go:build unix

package upgrade_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// noon is where one period ends and the next begins.
var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

// parts is into how many the traffic is dealt. Each has records of every window and layer.
const parts = 4

type traffic struct {
	// named is the whole inventory, and unnamed lacks every third row of it.
	named, unnamed []string
	parts          [parts][][]byte
}

// simulate makes flows through balancers and gateways, and a shop's traces and metrics.
func simulate(t *testing.T, middle time.Time, length time.Duration) *traffic {
	mix := simulator.Everything()
	mix.WideJoin = false
	fleet, err := simulator.Generate(simulator.Config{
		Seed: 1, Services: 20, AddressesPerService: 2, Edges: 40, Connections: 400, Zipf: 1, Mix: mix,
		Start: middle.Add(-length / 2), Duration: length,
	})
	require.NoError(t, err)
	all := &traffic{}
	all.writeInventories(t, harness.Bytes(t, fleet.WriteInventory))
	log := harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, 1) })
	lines := slices.Collect(bytes.Lines(log))
	shop := simulator.NewShop(middle)
	for i, some := range slices.Collect(slices.Chunk(lines[1:], len(lines)/parts+1)) {
		at := middle.Add(time.Duration(i-2) * time.Minute)
		all.parts[i] = [][]byte{
			slices.Concat(lines[0], bytes.Join(some, nil)),
			harness.Bytes(t, shop.Traces(at, at.Add(time.Minute)).Write),
			harness.Bytes(t, func(w io.Writer) error { return shop.WriteMetrics(w, at) }),
		}
	}
	// The consumer's name for a topic makes a sheet, which the producer's takes back in the next part.
	const (
		span     = `[{"traceId":"000000000000000a","id":"%016x",%s,"timestamp":%d,"localEndpoint":{"serviceName":%q}}]`
		consumer = `"kind":"CONSUMER","parentId":"0000000000000001","tags":{"messaging.destination.name":"alias"}`
		producer = `"kind":"PRODUCER","tags":{"messaging.destination.name":"jobs"}`
	)
	all.parts[1] = append(all.parts[1], fmt.Appendf(nil, span, 2, consumer, middle.UnixMicro(), "worker"))
	all.parts[2] = append(all.parts[2], fmt.Appendf(nil, span, 1, producer, middle.UnixMicro(), "scheduler"))
	return all
}

func (all *traffic) writeInventories(t *testing.T, whole []byte) {
	var partial []byte
	for i, line := range slices.Collect(bytes.Lines(whole)) {
		if i%3 != 1 || bytes.Contains(line, []byte("external")) { // public addresses are not named late
			partial = append(partial, line...)
		}
	}
	all.named = []string{harness.File(t, "inventory.csv", whole)}
	all.unnamed = []string{harness.File(t, "inventory.csv", partial)}
}

// late is the last part, after one that is sent again.
func (all *traffic) late() [][]byte { return slices.Concat(all.parts[1], all.parts[3]) }
