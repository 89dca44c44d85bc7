//go:build linux

package faults_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/server/status"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func operator(t *testing.T, server *harness.Server, args ...string) harness.Result {
	return harness.Run(t, append([]string{"cluster", "--server", server.URL}, args...)...)
}

func awaitStatus(t *testing.T, server *harness.Server, wanted func(status.Cluster) bool) (state status.Cluster) {
	for began := time.Now(); ; {
		result := operator(t, server, "status", "--format", "json", "--token", "reader")
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &state), result.Stderr)
		if wanted(state) {
			return state
		}
		require.Less(t, time.Since(began), patience, result.Stdout)
	}
}

func TestOperatingAnEmbeddedServer(t *testing.T) {
	t.Parallel()
	eu := newRegion(t, "eu")
	server := harness.Serve(t, "--kafka", "kafka://"+eu.broker.Address+"/"+topic+"?region=eu")
	assert.Equal(t, "No bad messages are kept.\n", operator(t, server, "bad-messages").Stdout)

	require.NoError(t, eu.producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 2, Value: []byte("not a flow")}).FirstErr())
	state := awaitStatus(t, server, func(c status.Cluster) bool {
		return c.Topics[0].BadMessages == 1 && c.Topics[0].Partitions == partitions && c.HeldUpBy.Stage == "none"
	})
	assert.Positive(t, state.Members[0].MemoryBytes)
	assert.Regexp(t, `eu +flows +"not a flow" +2 +0 +10 B`, operator(t, server, "bad-messages").Stdout)

	eu.broker.Stop()
	awaitStatus(t, server, func(c status.Cluster) bool { return c.HeldUpBy.Stage == "brokers" })
	assert.EventuallyWithT(t, func(attempt *assert.CollectT) {
		const want = `(?s)^The brokers of eu do not answer.*local +http://.*maintenance +3 `
		assert.Regexp(attempt, want, operator(t, server, "status").Stdout)
	}, patience, 50*time.Millisecond)

	assert.Equal(t, 2, operator(t, server, "drain", "").Status)
	assert.Equal(t, "Member local is draining.\n", operator(t, server, "drain").Stdout)
	require.Eventually(t, func() bool { return operator(t, server, "bad-messages").Status == 1 }, patience, 50*time.Millisecond)
}

func TestOperatingMembers(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "certs")
	require.Zero(t, harness.Run(t, "cluster", "certs", folder).Status)
	args := []string{
		"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL, "--cluster-ttl", "1h",
		"--cluster-ca", folder + "/ca.pem", "--cluster-cert", folder + "/member.pem", "--cluster-key", folder + "/member-key.pem",
		"--read-token", "reader", "--admin-token", "admin",
	}
	a := harness.Serve(t, args...)
	b := harness.Serve(t, args...)
	healthy := func(members int) func(status.Cluster) bool {
		return func(c status.Cluster) bool { return len(c.Members) == members && c.HeldUpBy.Stage == "none" }
	}
	address := awaitStatus(t, b, healthy(2)).AnsweredBy

	b.Signal(syscall.SIGSTOP)
	assert.Regexp(t, address+` +UNREACHABLE`, operator(t, a, "status", "--token", "reader").Stdout)
	b.Signal(syscall.SIGCONT)
	awaitStatus(t, a, healthy(2))

	assert.Contains(t, operator(t, a, "drain", address, "--token", "reader").Stderr, "admin token")
	assert.Contains(t, operator(t, a, "drain", "nobody", "--token", "admin").Stderr, `"nobody" is not a member`)
	drained := operator(t, a, "drain", address, "--token", "admin")
	assert.Equal(t, "Member "+address+" is draining.\n", drained.Stdout, drained.Stderr)
	assert.Equal(t, a.URL, awaitStatus(t, a, healthy(1)).Members[0].URL)
	assert.Eventually(t, func() bool { return strings.Contains(b.Log(), "draining") }, patience, 50*time.Millisecond)
}
