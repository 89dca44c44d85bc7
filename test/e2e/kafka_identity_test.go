package e2e_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// numberedTopic has one partition. Its message n holds a record of 10^n bytes, so the map's digits count the readings.
type numberedTopic struct {
	*testenv.Kafka
	t *testing.T
}

func startNumberedTopic(t *testing.T, options ...kfake.Opt) numberedTopic {
	return numberedTopic{testenv.StartKafka(t, append(options, kfake.SeedTopics(1, "flows"))...), t}
}

func (k numberedTopic) url() string { return "kafka://" + k.Address + "/flows?region=eu" }

func (k numberedTopic) send(numbers ...int) {
	const record = `{"time":1767268800,"src":"192.168.0.1","dst":"192.168.0.2","src_port":50000,"dst_port":443,` +
		`"protocol":6,"bytes":1%s,"packets":1}`
	producer := k.Client()
	defer producer.Close()
	for _, n := range numbers {
		value := fmt.Appendf(nil, record, "0000000000"[:n])
		message := &kgo.Record{Topic: "flows", Value: value, Timestamp: time.Unix(1767268800+int64(n), 0)}
		require.NoError(k.t, producer.ProduceSync(k.t.Context(), message).FirstErr())
	}
}

func (k numberedTopic) recreate() {
	require.NoError(k.t, k.DeleteTopic("flows"))
	require.NoError(k.t, k.CreateTopic("flows", 1, nil))
}

// requireReadings waits for the last message, and so for all before it.
func requireReadings(t *testing.T, server *harness.Server, want string) {
	t.Helper()
	var got string
	require.Eventually(t, func() bool {
		for _, e := range server.Map().Edges {
			got = fmt.Sprint(e.Network.Bytes)
		}
		return len(got) >= len(want)
	}, 2*time.Minute, 100*time.Millisecond)
	require.Equal(t, want, got)
}

func TestATopicThatGainsItsIDsIsNotReadAgain(t *testing.T) {
	t.Parallel()
	old := kfake.MaxVersions(kversion.V2_7_0())
	topic := startNumberedTopic(t, old, kfake.ClusterID(""))
	server := harness.Serve(t, "--kafka", topic.url(), keepForever)
	topic.send(0)
	requireReadings(t, server, "1")

	topic.Restart(kfake.MaxVersions(kversion.Stable()), kfake.ClusterID("eu"))
	topic.send(1)
	requireReadings(t, server, "11")

	// In a rolling upgrade the next broker to answer may be an old one.
	server.Stop()
	topic.Restart(old)
	server.Start()
	topic.send(2)
	requireReadings(t, server, "111")

	server.Stop()
	topic.Restart(kfake.MaxVersions(kversion.Stable()))
	topic.send(3)
	server.Start()
	requireReadings(t, server, "1111")

	server.Stop()
	topic.recreate()
	topic.send(0, 1, 2, 3, 4)
	server.Start()
	requireReadings(t, server, "12222")
}

func TestATopicWithNoIDThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	topic := startNumberedTopic(t, kfake.MaxVersions(kversion.V2_7_0()))
	server := harness.Serve(t, "--kafka", topic.url(), keepForever)
	topic.send(0, 1)
	requireReadings(t, server, "11")
	server.Stop()
	topic.recreate()
	topic.send(2, 3, 4)
	server.Start()
	requireReadings(t, server, "11111")
}

func TestAPartitionThatShrankAndGrewIsReadFromWhereItWasCut(t *testing.T) {
	t.Parallel()
	topic := startNumberedTopic(t)
	topic.send(0)
	saved := t.TempDir()
	topic.Stop()
	require.NoError(t, os.CopyFS(saved, os.DirFS(topic.Dir)))
	topic.Start()
	topic.send(1, 2)
	server := harness.Serve(t, "--kafka", topic.url(), keepForever)
	requireReadings(t, server, "111")

	server.Stop()
	topic.Stop()
	require.NoError(t, os.RemoveAll(topic.Dir))
	require.NoError(t, os.CopyFS(topic.Dir, os.DirFS(saved)))
	topic.Start()
	topic.send(3, 4, 5)
	server.Start()
	requireReadings(t, server, "111111")
	assert.Contains(t, server.Log(), "Kafka lost the end of a partition")
}

func TestAMirrorIsReadOnFromTheSameMessage(t *testing.T) {
	t.Parallel()
	origin := startNumberedTopic(t, kfake.ClusterID("origin"))
	mirror := startNumberedTopic(t, kfake.ClusterID("mirror"))
	unrelated := startNumberedTopic(t, kfake.ClusterID("unrelated"))
	server := harness.NewServer(t, keepForever, "--kafka", "")
	read := func(topic numberedTopic, want string) {
		server.Args[len(server.Args)-1] = topic.url()
		server.Start()
		requireReadings(t, server, want)
		server.Stop()
	}
	origin.send(0, 1, 2)
	read(origin, "111")
	mirror.send(1, 2, 3) // at other offsets
	read(mirror, "1111")
	origin.send(3, 4)
	read(origin, "11111")
	unrelated.send(0, 5)
	read(unrelated, "111112")
}
