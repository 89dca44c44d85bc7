package ipc_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

func TestCopiesOfAnExponentialHistogramWeighOnce(t *testing.T) {
	c := collect()
	// All of a process's calls take between 2^index and 2^(index+1) seconds.
	observe := func(instance, cluster string, index int, calls float64) {
		labels := mapping.Labels{
			{Name: "job", Value: "web"},
			{Name: "server_address", Value: "cart"},
			{Name: "instance", Value: instance},
			{Name: "cluster", Value: cluster},
		}
		series := c.ResolveHistogram("http_client_request_duration_seconds", labels, ipc.Origin{})
		for scrape := range int64(3) {
			h := &ipc.Histogram{Count: calls * float64(scrape)}
			h.AddExponential(0, index, h.Count)
			c.AddHistogram(series, (noon+15*scrape)*int64(time.Second), h)
		}
	}
	observe("10.0.0.1:80", "eu", 1, 20)
	observe("10.0.0.1:80", "us", 1, 20)
	observe("10.0.0.2:80", "eu", -4, 30)
	seen := edges(t, c, false)
	require.Equal(t, "web>cart 100/0", brief(seen))
	assert.Less(t, seen[0].Latency.Quantile(0.59), time.Second)
	assert.Greater(t, seen[0].Latency.Quantile(0.61), time.Second)
}
