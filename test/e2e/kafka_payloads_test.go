package e2e_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func deltaMetrics(t *testing.T, caller string) []byte {
	const form = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},"scopeMetrics":[{"metrics":[` +
		`{"name":"http.client.request.duration","histogram":{"aggregationTemporality":1,"dataPoints":[` +
		`{"attributes":[{"key":"server.address","value":{"stringValue":"db"}}],"timeUnixNano":"%d","count":"2"}]}}]}]}]}`
	var data metrics.MetricsData
	require.NoError(t, protojson.Unmarshal(fmt.Appendf(nil, form, caller, time.Now().UnixNano()), &data))
	encoded, err := proto.Marshal(&data)
	require.NoError(t, err)
	return encoded
}

func TestKafkaTakesMetricsAsProtobufAndConfluentsFraming(t *testing.T) {
	broker := testenv.StartKafka(t, kfake.SeedTopics(1, "all"))
	server := harness.Serve(t, "--kafka", "kafka://"+broker.Address+"/all")
	frame := []byte{0, 0, 0, 0, 10}
	flow := fmt.Appendf(nil, `{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","src_port":40000,"dst_port":80}`, time.Now().Unix())
	for _, value := range [][]byte{
		deltaMetrics(t, "bare"), slices.Concat(frame, []byte{0}, deltaMetrics(t, "framed")), slices.Concat(frame, flow),
	} {
		require.NoError(t, broker.Client().ProduceSync(t.Context(), &kgo.Record{Topic: "all", Value: value}).FirstErr())
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var edges []string
		for _, edge := range server.Map().Edges {
			edges = append(edges, edge.Source+">"+edge.Target)
		}
		assert.Equal(c, []string{"10.0.0.1>10.0.0.2", "bare>db", "framed>db"}, edges)
	}, time.Minute, 100*time.Millisecond)
}
