package server

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/internal/client"
	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/test/harness"
)

const record = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 40000 443 6 1 100 1767261600 1767261620 ACCEPT OK\n"

func start(t *testing.T, config Config) *Server {
	config.Listen = "127.0.0.1:0"
	config.DataDir = t.TempDir()
	s, err := New(config)
	require.NoError(t, err)
	require.NoError(t, s.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, s.Drain()) })
	return s
}

// beginUpload sends a request but for its body, and returns once the server waits for that.
func beginUpload(t *testing.T, s *Server) (connection net.Conn, status func() int) {
	connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL(), "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	fmt.Fprintf(connection, "POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(record))
	answers := bufio.NewReader(connection)
	status = func() int {
		response, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	require.Equal(t, http.StatusContinue, status())
	return connection, status
}

func TestDrainFinishesRequestsInFlight(t *testing.T) {
	s := start(t, Config{})
	connection, status := beginUpload(t, s)
	go func() { assert.NoError(t, s.Drain()) }()
	require.Eventually(t, func() bool {
		late, err := net.Dial("tcp", connection.RemoteAddr().String())
		return err != nil || late.Close() != nil
	}, time.Minute, time.Millisecond)
	fmt.Fprint(connection, record)
	assert.Equal(t, http.StatusOK, status())
	assert.NoError(t, s.Wait(context.Background()))
}

func TestDrainEndsStreams(t *testing.T) {
	s := start(t, Config{})
	response, err := http.Get(s.URL() + "/v1/changes")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	require.NoError(t, s.Drain())
	_, err = io.ReadAll(response.Body)
	assert.NoError(t, err, "the stream ends, and is not cut off")
}

func TestBodyThatNeverComes(t *testing.T) {
	_, status := beginUpload(t, start(t, Config{BodyTimeout: 50 * time.Millisecond}))
	assert.Equal(t, http.StatusRequestTimeout, status())
}

func TestTLSAndOperatorsRoutes(t *testing.T) {
	files, err := certs.Write(t.TempDir())
	require.NoError(t, err)
	s := start(t, Config{TLSCert: files.Cert, TLSKey: files.Key, Enrich: live.Config{Files: []string{harness.File(t, "i.csv", "address,service\n10.0.0.1,a\n")}}})
	authority, err := os.ReadFile(files.CA)
	require.NoError(t, err)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: certs.MemberName}
	trust.RootCAs.AppendCertsFromPEM(authority)
	secure := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	for _, c := range [][2]string{
		{"/healthz", "ok"},
		{"/readyz", "ok"},
		{"/openapi.json", "Idempotency-Key"},
		{"/openapi.json", "/v1/graph"},
		{"/metrics", "go_goroutines"},
		{"/metrics", `svcmap_enrichment_failures_total{source="files"} 0`},
		{"/metrics", `svcmap_http_requests_total{code="200",route="GET /readyz"} 1`},
	} {
		response, err := secure.Get(s.URL() + c[0])
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		assert.Contains(t, string(body), c[1])
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// stalled holds up the writes of the lanes until it is opened.
type stalled struct {
	sinks.Store
	open chan struct{}
}

func (s stalled) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if namespace == layout.Windows {
		<-s.open
	}
	return s.Store.Write(ctx, namespace, batches...)
}

func TestSlowStoreSlowsClientsAndLosesNothing(t *testing.T) {
	const clients = 16
	config := simulator.Standard()
	config.Services = 100
	config.AddressesPerService = 3
	config.Edges = 400
	config.Connections = 250_000
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	lines := slices.Collect(bytes.Lines(harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, 1) })))
	batches := slices.Collect(slices.Chunk(lines[1:], 1000))

	open := make(chan struct{})
	s := start(t, Config{
		Memory: leastMemory, Ingest: upload.Limits{Patience: 50 * time.Millisecond},
		Enrich:    live.Config{Files: []string{harness.File(t, "i.csv", harness.Bytes(t, fleet.WriteInventory))}},
		WrapStore: func(inner sinks.Store) sinks.Store { return stalled{inner, open} },
	})
	c, err := client.New(s.URL(), "", "")
	require.NoError(t, err)
	before := liveHeap()

	var next, slowed atomic.Int64
	var senders sync.WaitGroup
	for range clients {
		senders.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(batches)); {
				var refusal *client.Error
				err := c.Do(t.Context(), http.MethodPost, httpfeed.Path, nil, nil, bytes.NewReader(bytes.Join(batches[i], nil)), nil)
				if err == nil {
					i = next.Add(1) - 1
					continue
				}
				slowed.Add(1)
				if !assert.ErrorAs(t, err, &refusal) || !assert.Equal(t, http.StatusTooManyRequests, refusal.Status) {
					return
				}
			}
		})
	}
	require.Eventually(t, func() bool {
		assert.Less(t, liveHeap(), before+leastMemory/2)
		return slowed.Load() > 20*clients && s.Pipeline().Source.Exhausted()
	}, time.Minute, 200*time.Millisecond)
	close(open)
	senders.Wait()

	var m servicemap.Map
	require.NoError(t, s.Pipeline().Settle(t.Context()))
	require.NoError(t, c.Do(t.Context(), http.MethodGet, "/v1/graph", url.Values{"from": {"0"}}, nil, nil, &m))
	assert.NoError(t, fleet.Truth().Check(&m))
}
