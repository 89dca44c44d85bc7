package e2e_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func fleetJustEnded(t *testing.T) (log *simulator.Log, inventory string) {
	config := smallFleet(1, simulator.Mix{OneBackend: 0.2, HighPort: 0.1, OneEnd: 0.3})
	config.Connections = 600
	config.Start = time.Now().Add(-10 * time.Minute).Truncate(5 * time.Minute)
	config.Duration = 5 * time.Minute
	return generate(t, config)
}

// awaitFlowEdges waits for a server to show exactly these edges.
func awaitFlowEdges(t *testing.T, server *harness.Server, want []string) {
	t.Helper()
	slices.Sort(want)
	shown := func() []string { return slices.Sorted(slices.Values(edges(server.Map()))) }
	for deadline := time.Now().Add(90 * time.Second); !slices.Equal(want, shown()) && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
	require.Equal(t, want, shown())
}

// A server that gets the log in every format at once must count the bytes that svcmap map counts.
func TestEveryFormatByEveryWay(t *testing.T) {
	t.Parallel()
	log, inventory := fleetJustEnded(t)
	for way, send := range map[string]func(t *testing.T, inputs map[simulator.Format][]byte) *harness.Server{
		"HTTP": func(t *testing.T, inputs map[simulator.Format][]byte) *harness.Server {
			server := harness.Serve(t, "--inventory", inventory)
			for _, input := range inputs {
				server.OK(http.MethodPost, "/v1/ingest", input)
			}
			return server
		},
		"ingest, twice": func(t *testing.T, inputs map[simulator.Format][]byte) *harness.Server {
			server := harness.Serve(t, "--inventory", inventory)
			folder := folderOf(t, inputs)
			for range 2 {
				result := harness.Run(t, "ingest", "--server", server.URL, folder)
				require.Zero(t, result.Status, result.Stderr)
			}
			return server
		},
		"follow": func(t *testing.T, inputs map[simulator.Format][]byte) *harness.Server {
			return harness.Serve(t, "--inventory", inventory, "--follow", folderOf(t, inputs))
		},
		"Kafka": func(t *testing.T, inputs map[simulator.Format][]byte) *harness.Server {
			broker := testenv.StartKafka(t, kfake.SeedTopics(1, "flows"))
			require.NoError(t, broker.Client(kgo.ProducerBatchMaxBytes(8<<20)).ProduceSync(t.Context(), messagesOf(inputs)...).FirstErr())
			return harness.Serve(t, "--inventory", inventory, "--kafka", "kafka://"+broker.Address+"/flows")
		},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			inputs := map[simulator.Format][]byte{}
			for seed, format := range otherFormats() {
				inputs[format] = exported(t, log, format, uint64(seed+1))
			}
			want := mapJSON(t, folderOf(t, inputs), "--inventory", inventory)
			require.Len(t, want.Edges, len(log.Truth().Edges))
			awaitFlowEdges(t, send(t, inputs), edges(want))
		})
	}
}

func folderOf(t *testing.T, inputs map[simulator.Format][]byte) string {
	folder := t.TempDir()
	for format, input := range inputs {
		require.NoError(t, os.WriteFile(filepath.Join(folder, string(format)), input, 0o600))
	}
	return folder
}

// messagesOf has messages of one line and of many by turns, where a format allows.
func messagesOf(inputs map[simulator.Format][]byte) (messages []*kgo.Record) {
	for format, input := range inputs {
		if !format.LinesAreMessages() {
			messages = append(messages, &kgo.Record{Topic: "flows", Value: input})
			continue
		}
		for lines := range slices.Chunk(slices.Collect(bytes.Lines(input)), 10) {
			messages = append(messages, &kgo.Record{Topic: "flows", Value: bytes.TrimSpace(lines[0])})
			if len(lines) > 1 {
				messages = append(messages, &kgo.Record{Topic: "flows", Value: slices.Concat(lines[1:]...)})
			}
		}
	}
	return messages
}

func TestAnAzureLogThatHasGrownCountsOnce(t *testing.T) {
	t.Parallel()
	log, inventory := fleetJustEnded(t)
	server := harness.Serve(t, "--inventory", inventory)
	whole := exported(t, log, simulator.AzureBlob, 0)
	half := bytes.LastIndex(whole[:len(whole)/2], []byte(`,{"time"`))
	for _, version := range [][]byte{slices.Concat(whole[:half], []byte("]}")), whole} {
		result := harness.Run(t, "ingest", "--server", server.URL, harness.File(t, "PT1H.json", version))
		require.Zero(t, result.Status, result.Stderr)
	}
	assert.NoError(t, log.Truth().Check(server.Map()))
}
