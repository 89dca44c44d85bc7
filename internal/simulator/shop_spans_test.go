package simulator_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/simulator"
)

func TestEveryMinuteOfTheIncidentHasATraceOfTheBadCall(t *testing.T) {
	const window = 5 * time.Minute
	rapid.Check(t, func(t *rapid.T) {
		incident := time.Unix(rapid.Int64Range(1.7e9, 2.5e9).Draw(t, "incident"), 0).Truncate(window)
		var encoded bytes.Buffer
		require.NoError(t, simulator.NewShop(incident).BadCalls(incident.Add(-window), incident.Add(3*time.Minute)).Write(&encoded))
		data := &trace.TracesData{}
		require.NoError(t, proto.Unmarshal(encoded.Bytes(), data))
		var minutes []int
		for _, service := range data.ResourceSpans {
			for _, span := range service.ScopeSpans[0].Spans {
				if span.Name == "/suggestions" {
					minutes = append(minutes, int(time.Unix(0, int64(span.StartTimeUnixNano)).Sub(incident).Minutes()))
				}
			}
		}
		require.Equal(t, []int{0, 1, 2}, minutes)
	})
}
