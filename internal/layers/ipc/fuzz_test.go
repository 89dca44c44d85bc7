package ipc_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/layers/ipc/ipctest"
)

func versions() map[int]func([]byte, *ipc.Collector) (decode.Written, error) {
	return map[int]func([]byte, *ipc.Collector) (decode.Written, error){1: decode.RemoteWrite1, 2: decode.RemoteWrite2}
}

// FuzzDecoders gives each input to every decoder. Whatever they accept must be fit to store and to count.
func FuzzDecoders(f *testing.F) {
	native := ipctest.Labels{"__name__": "http_client_duration", "job": "web", "server_address": "cart"}
	for version := range versions() {
		f.Add(ipctest.Encode(version,
			ipctest.Sample{Labels: ipctest.Istio("istio_requests_total", "source", "web", "cart"), Millis: 5, Value: 1},
			ipctest.Sample{Labels: native, Histogram: nativeHistogram(3, 1, 2, 0)}, ipctest.Sample{Labels: native, Histogram: nativeHistogram(-53, 1, 2, 0, 1)},
		))
	}
	for _, text := range []string{
		queryAnswer, event, otlpPoint(1, 0, 1, 2), "id: 1\r\ndata: {\"time\":1}\r\n\r\n",
		expand("process_start_time_seconds 1\nistio_request_duration_seconds_bucket{SRC,WEB,CART,le=\"1\",a=\"\\\"}\"} 1 5 # {a=\"b\"} 1"),
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c := collect()
		events := decode.Events{}
		for _, write := range versions() {
			_, _ = write(data, c)
		}
		_, _ = readInto(c, string(data)), decode.OTLP(data, false, c)
		decode.Exposition(data, nil, c)
		events.Read(data, nil, c)
		new(decode.Stream).Feed(data, func(data []byte, _ error) { events.Read(data, nil, c) })
		for _, edge := range edges(t, c, true) {
			require.NotEmpty(t, edge.Source)
			require.NotEmpty(t, edge.Target)
		}
	})
}
