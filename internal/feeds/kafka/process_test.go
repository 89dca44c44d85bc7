package kafka_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestRealMembersTakeOverFromOneThatIsFrozenOrKilled(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	args := []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL, "--kafka", b.url("")}
	victim := harness.Serve(t, args...)
	survivor := harness.Serve(t, args...)
	awaitShare := func(n float64) {
		for began := time.Now(); survivor.Metric("svcmap_kafka_partitions") != n; time.Sleep(100 * time.Millisecond) {
			require.Less(t, time.Since(began), patience)
		}
	}
	const each = 400
	messages := slices.Repeat([][]byte{record(time.Now().Unix())}, each)
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		awaitShare(partitions / 2)
		b.spread(messages)
		time.Sleep(300 * time.Millisecond) // so that the victim holds records which it has not stored
		victim.Signal(signal)
		began := time.Now()
		awaitShare(partitions)
		t.Logf("%v: the partitions moved in %v", signal, time.Since(began))
		b.spread(messages)
		b.awaitRead()
		victim.Signal(syscall.SIGCONT)
	}
	edges := survivor.Map().Edges
	require.Len(t, edges, 1)
	require.EqualValues(t, 4*each, edges[0].Network.Bytes)
}
