package testenv

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is franz-go's stand-in for a broker, in this process, on a loopback port. It keeps its data on disk.
type Kafka struct {
	// Cluster is nil while the broker is stopped, and another after a restart.
	*kfake.Cluster
	// Address is the host:port. It stays the same over restarts.
	Address string
	// Dir holds the data.
	Dir string

	t       testing.TB
	options []kfake.Opt
}

// StartKafka starts a broker, and stops it when the test ends. It allows sessions as short as a second.
func StartKafka(t testing.TB, options ...kfake.Opt) *Kafka {
	t.Helper()
	dir := t.TempDir()
	defaults := []kfake.Opt{kfake.Ports(FreePort(t)), kfake.DataDir(dir), kfake.GroupMinSessionTimeout(time.Second)}
	k := &Kafka{Dir: dir, t: t, options: append(defaults, options...)}
	k.Start()
	t.Cleanup(k.Stop)
	return k
}

// Start starts a stopped broker, with its topics, messages and groups as they were.
func (k *Kafka) Start() {
	k.t.Helper()
	cluster, err := kfake.NewCluster(k.options...)
	require.NoError(k.t, err)
	k.Cluster = cluster
	k.Address = cluster.ListenAddrs()[0]
}

// Stop shuts the broker down, if it is running.
func (k *Kafka) Stop() {
	if k.Cluster != nil {
		k.Close()
		k.Cluster = nil
	}
}

// Restart is Stop and then Start. The options are added to the earlier ones, as in an upgrade.
func (k *Kafka) Restart(options ...kfake.Opt) {
	k.Stop()
	k.options = append(k.options, options...)
	k.Start()
}

// Client returns a client that is closed when the test ends. Its records go to the partition that they name.
func (k *Kafka) Client(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	defaults := []kgo.Opt{kgo.SeedBrokers(k.Address), kgo.RecordPartitioner(kgo.ManualPartitioner())}
	client, err := kgo.NewClient(append(defaults, options...)...)
	require.NoError(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}
