package ipc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
)

// BenchmarkCount stores and counts one window of 20 edges, each with 3 pods and 4 routes that are scraped every 15 seconds.
func BenchmarkCount(b *testing.B) {
	bounds := strings.Fields("0.005 0.01 0.025 0.05 0.075 0.1 0.25 0.5 0.75 1 2.5 5 7.5 10 +Inf")
	var text strings.Builder
	for series := range 20 * 3 * 4 {
		labels := fmt.Sprintf(`job="s%d",instance="i%d",url_template="/r%d",server_address="cart"`, series/12, series/4, series%4)
		for scrape := range 20 {
			at := (noon + 15*scrape + series/4%15) * 1000
			for i, bound := range bounds {
				fmt.Fprintf(&text, "http_client_request_duration_seconds_bucket{%s,le=%q} %d %d\n", labels, bound, scrape*min(i+1, 5), at)
			}
			fmt.Fprintf(&text, "http_client_request_duration_seconds_count{%s} %d %d\n", labels, scrape*5, at)
		}
	}
	parts := file(b, text.String()).Parts
	for b.Loop() {
		store := counters.New(false)
		for place, part := range parts {
			require.NoError(b, store.Add(place.Window, nil, part))
			require.Len(b, store.Calls(place.Window), 40)
		}
	}
}
