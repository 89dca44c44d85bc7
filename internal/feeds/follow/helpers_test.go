package follow_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/sinks/memory"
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

// site is a receiver on a store in memory.
type site struct {
	t        *testing.T
	pipeline *pipeline.Pipeline
	sender   *upload.Sender
	// now, unless zero, is the time in Unix seconds.
	now atomic.Int64
}

func newSite(t *testing.T) *site {
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	s := &site{t: t}
	now := func() time.Time { return time.Unix(cmp.Or(s.now.Load(), time.Now().Unix()), 0) }
	s.pipeline = pipeline.New(pipeline.Config{Store: memory.New(), Directory: directory, OnDemand: true, Now: now})
	require.NoError(t, s.pipeline.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, s.pipeline.Stop(context.Background())) })

	receiver := upload.NewReceiver(s.member(), upload.Limits{})
	s.sender = &upload.Sender{To: receiver.Local("test"), Logger: slog.New(slog.DiscardHandler)}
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

func zipped(t *testing.T, content string) string { return string(harness.Gzip(t, []byte(content))) }
