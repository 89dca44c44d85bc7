//go:build linux

package faults_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// shop sends the flows, metrics and spans of the simulated shop.
type shop struct {
	*cluster
	model *simulator.Shop
	// turn chooses the next member or partition, and keys counts the requests.
	turn, keys atomic.Int64
	sent       sent

	mutex     sync.Mutex
	completed []stretch
}

type sent struct{ kafkaFlows, httpFlows, samples, spans atomic.Int64 }

func (s *sent) String() string {
	return fmt.Sprintf("%d flow records through Kafka and %d over HTTP, %d samples and %d spans",
		s.kafkaFlows.Load(), s.httpFlows.Load(), s.samples.Load(), s.spans.Load())
}

// piece is the shop's flows and spans of some seconds, and a scrape at their end.
type piece struct{ from, to time.Time }

func newShop() *shop { return &shop{model: simulator.NewShop(firstSlot)} }

// apart moves the shop's addresses and interfaces away from the fleet's.
func apart(text []byte) []byte {
	return []byte(strings.NewReplacer("10.0.0.", "10.200.0.", "203.0.113.", "198.51.100.", "eni-0", "eni-1").Replace(string(text)))
}

func (s *shop) inventory(t testing.TB) string {
	return harness.File(t, "shop.csv", apart(harness.Bytes(t, func(w io.Writer) error { return s.model.WriteInventory(w, firstSlot) })))
}

// send returns once all of a piece is acknowledged.
func (s *shop) send(p piece) {
	s.sendFlows(s.model.Log(p.from, p.to))
	scrape := harness.Bytes(s.t, func(w io.Writer) error { return s.model.WriteMetrics(w, p.to) })
	s.post("/v1/ingest", "text/plain", scrape)
	s.sent.samples.Add(int64(bytes.Count(scrape, []byte("\nistio_"))))
	s.sendSpans(p)
}

// sendFlows sends half of the lines each way, so that the two ends of a connection often part.
func (s *shop) sendFlows(log *simulator.Log) {
	_, lines, _ := bytes.Cut(apart(harness.Bytes(s.t, func(w io.Writer) error { return log.Write(w, simulator.AWS) })), []byte("\n"))
	var halves [2][]byte
	for n, line := range bytes.SplitAfter(lines, []byte("\n")) {
		halves[n%2] = append(halves[n%2], line...)
	}
	if len(lines) > 0 {
		s.produce(int(s.turn.Add(1)), halves[0])
		s.post("/v1/ingest", "text/plain", halves[1])
	}
	s.sent.kafkaFlows.Add(int64(bytes.Count(halves[0], []byte("\n"))))
	s.sent.httpFlows.Add(int64(bytes.Count(halves[1], []byte("\n"))))
}

// traces yields the traces of the same seconds in several years, with how far ahead each is. One year's are too few.
func (s *shop) traces(from, to time.Time) iter.Seq2[time.Duration, *simulator.Traces] {
	return func(yield func(time.Duration, *simulator.Traces) bool) {
		const years, year = 20, 365 * 24 * time.Hour
		for ahead := time.Duration(0); ahead < years*year && yield(ahead, s.model.Traces(from.Add(ahead), to.Add(ahead))); {
			ahead += year
		}
	}
}

func (s *shop) sendSpans(p piece) {
	var all trace.TracesData
	for ahead, traces := range s.traces(p.from, p.to) {
		var some trace.TracesData
		assert.NoError(s.t, proto.Unmarshal(harness.Bytes(s.t, traces.Write), &some))
		for _, service := range some.ResourceSpans {
			for _, span := range service.ScopeSpans[0].Spans {
				span.StartTimeUnixNano -= uint64(ahead)
				span.EndTimeUnixNano -= uint64(ahead)
				s.sent.spans.Add(1)
			}
		}
		all.ResourceSpans = append(all.ResourceSpans, some.ResourceSpans...)
	}
	body, err := proto.Marshal(&all)
	assert.NoError(s.t, err)
	s.post("/v1/traces", "application/x-protobuf", body)
}

// post repeats a request under one key, on one member after another, until it is acknowledged.
func (s *shop) post(path, contentType string, body []byte) {
	header := http.Header{"Idempotency-Key": {fmt.Sprint("shop-", s.keys.Add(1))}, "Content-Type": {contentType}, "Connection": {"close"}}
	for ; len(body) > 0 && s.t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
		m := s.members[int(s.turn.Add(1))%len(s.members)]
		err := m.request(s.t.Context(), func(ctx context.Context, server *client.Client) error {
			return server.Do(ctx, http.MethodPost, path, nil, header, bytes.NewReader(body), nil)
		})
		if err == nil || !assert.False(s.t, blamesRequest(err), "%s: %v", path, err) {
			return
		}
	}
}

// blamesRequest tells the answers that no fault excuses, since a client would not try again.
func blamesRequest(err error) bool {
	var refusal *client.Error
	return errors.As(err, &refusal) && refusal.Status <= http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests
}

// verify gives each member one chance to show a stretch exactly. Its flows must have been read from Kafka.
func (s *shop) verify(of stretch) {
	read := time.Now()
	for _, m := range s.those(true) {
		require.Equal(s.t, of.truth, totalsOf(s.freshMap(m, of.query, read)), "%s on %s", of.query, m.URL)
	}
}
