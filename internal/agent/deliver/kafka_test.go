package deliver

import (
	"bytes"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestBatchesAreCompressedUnlessTheURLSaysNot(t *testing.T) {
	for parameters, compressed := range map[string]bool{"": true, "?compression=None": false} {
		broker := testenv.StartKafka(t, kfake.SeedTopics(1, "flows"))
		topic, err := kafka.ParseURL("kafka://"+broker.Address+"/flows"+parameters, nil)
		require.NoError(t, err)
		to, err := Kafka(topic, func(net.Conn) {}, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		require.NoError(t, to.Send(t.Context(), Batch{Body: bytes.Repeat([]byte("flow"), 1000)}))
		to.Close()
		records := broker.Client(kgo.ConsumeTopics("flows")).PollFetches(t.Context()).Records()
		require.Len(t, records, 1)
		assert.Equal(t, compressed, records[0].Attrs.CompressionType() != 0, parameters)
	}
}
