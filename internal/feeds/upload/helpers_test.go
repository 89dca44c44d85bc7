package upload_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/client"
	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/harness"
)

const header = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n"

// line is a record of so many bytes.
func line(bytes int) string { return record(40000, bytes, recordTime) }

// recordTime is that of most records.
const recordTime = 1767261600

func record(port, bytes int, start int64) string {
	const layout = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 %d 443 6 1 %d %d %d ACCEPT OK\n"
	return fmt.Sprintf(layout, port, bytes, start, start+20)
}

// site is a receiver on a store in memory, behind HTTP.
type site struct {
	t        *testing.T
	store    *sinktest.Faulty
	pipeline *pipeline.Pipeline
	url      string
	sender   *upload.Sender
	// now, unless zero, is the time in Unix seconds.
	now atomic.Int64
}

func newSite(t *testing.T, limits upload.Limits) *site {
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	s := &site{t: t, store: sinktest.Wrap(memory.New())}
	now := func() time.Time { return time.Unix(cmp.Or(s.now.Load(), time.Now().Unix()), 0) }
	s.pipeline = pipeline.New(pipeline.Config{Store: s.store, Directory: directory, OnDemand: true, Now: now})
	require.NoError(t, s.pipeline.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, s.pipeline.Stop(context.Background())) })

	mux := http.NewServeMux()
	httpfeed.Register(mux, huma.DefaultConfig("", "").OpenAPI, upload.NewReceiver(s.member(), limits))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL, "", "")
	require.NoError(t, err)
	s.url = server.URL
	s.sender = &upload.Sender{To: httpfeed.Remote(c), Logger: slog.New(slog.DiscardHandler)}
	return s
}

func (s *site) member() upload.Member {
	return upload.Member{Env: s.pipeline.Env, Source: s.pipeline.Source, Settle: s.pipeline.Settle}
}

// total is the bytes in the map.
func (s *site) total() (sum int) {
	require.NoError(s.t, s.pipeline.Settle(s.t.Context()))
	m, err := query.New(s.pipeline.Env).Graph(s.t.Context(), query.Scope{Span: topology.Range{To: topology.LastWindow + 1}, View: topology.Resolved})
	require.NoError(s.t, err)
	for _, edge := range m.Edges {
		sum += int(edge.Network.Bytes)
	}
	return sum
}

// send sends each content as a file, all at once.
func (s *site) send(contents ...string) upload.Report {
	var files []readers.File
	for _, content := range contents {
		files = append(files, readers.File{Name: harness.File(s.t, "flows", content)})
	}
	report, err := s.sender.Send(s.t.Context(), files)
	require.NoError(s.t, err)
	return report
}

// post takes headers as pairs of name and value.
func (s *site) post(parameters string, body io.Reader, headers ...string) (status int, answer string) {
	request, err := http.NewRequest(http.MethodPost, s.url+httpfeed.Path+parameters, body)
	require.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	if status = response.StatusCode; status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		assert.NotEmpty(s.t, response.Header.Get("Retry-After"))
	}
	return status, string(text)
}

func text(parts ...string) io.Reader { return strings.NewReader(strings.Join(parts, "")) }

func zipped(t *testing.T, content string) string { return string(harness.Gzip(t, []byte(content))) }
