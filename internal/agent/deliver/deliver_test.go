package deliver

import (
	"context"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/messages"
)

// taking is a Destination made of a function.
type taking func(Batch) error

func (f taking) Send(_ context.Context, batch Batch) error { return f(batch) }
func (taking) Close()                                      {}

func empty(s *Spool, to Destination) {
	last := make(chan struct{})
	close(last)
	s.Run(context.Background(), to, last, slog.New(slog.DiscardHandler))
}

func decode(t require.TestingT, body []byte) []*messages.Flow {
	var batch messages.FlowBatch
	require.NoError(t, proto.Unmarshal(body, &batch))
	return batch.Flows
}

func TestEachRecordIsSentOrReportedLostInItsWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(10, 2000).Draw(t, "limit")
		s := NewSpool(limit)
		added := map[uint64]uint64{}
		accounted := map[uint64]uint64{}
		for _, times := range rapid.SliceOf(rapid.SliceOf(rapid.Uint64Range(300, 3000))).Draw(t, "times") {
			var records []*messages.Flow
			for _, time := range times {
				records = append(records, &messages.Flow{Time: time, Bytes: 1})
				added[time/300]++
			}
			s.Add(records)
			require.LessOrEqual(t, s.Stats().Bytes, uint64(limit))
		}
		var sent, lost uint64
		empty(s, taking(func(batch Batch) error {
			for _, record := range decode(t, batch.Body) {
				accounted[record.Time/300] += record.Bytes + record.Lost
				sent += record.Bytes
				lost += record.Lost
			}
			return nil
		}))
		assert.Equal(t, added, accounted)
		assert.Equal(t, Stats{Sent: sent, Dropped: lost}, s.Stats())
	})
}

func TestARepeatWaitsAsAskedAndKeepsItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSpool(1000)
		start := time.Now()
		s.Add([]*messages.Flow{{Time: 1}})
		s.Add([]*messages.Flow{{Time: 1}})
		var keys []string
		empty(s, taking(func(batch Batch) error {
			if keys = append(keys, batch.Key); len(keys) == 1 {
				return &client.Error{Status: http.StatusTooManyRequests, RetryAfter: time.Minute}
			}
			return nil
		}))
		require.Len(t, keys, 3)
		assert.True(t, keys[0] == keys[1] && keys[1] != keys[2], keys)
		assert.Greater(t, time.Since(start), time.Minute) // on the bubble's clock
	})
}

func TestOnlyAFaultInTheBatchIsFinal(t *testing.T) {
	answers := []int{http.StatusUnauthorized, http.StatusOK, http.StatusBadRequest}
	var last []byte
	fake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
		assert.NotEmpty(t, r.Header.Get("Idempotency-Key"))
		last, _ = io.ReadAll(r.Body)
		if len(answers) == 0 {
			_, _ = io.WriteString(w, `{"records":{}}`)
			return
		}
		w.WriteHeader(answers[0])
		answers = answers[1:]
		_, _ = io.WriteString(w, "{}") // as something that is not svcmap might answer
	}))
	defer fake.Close()
	c, err := client.New(fake.URL, "secret", "")
	require.NoError(t, err)

	s := NewSpool(1000)
	s.Add([]*messages.Flow{{Time: 600}, {Time: 601}})
	empty(s, Server(c, func(net.Conn) {}))
	assert.Equal(t, Stats{Refused: 2}, s.Stats())
	assert.Empty(t, answers)
	assert.EqualValues(t, 2, decode(t, last)[0].Lost)
}

func TestTheLargestBatchFitsAKafkaMessage(t *testing.T) {
	address := make([]byte, 16)
	name := strings.Repeat("n", MaxName)
	records := make([]*messages.Flow, recordsInBatch)
	for i := range records {
		records[i] = &messages.Flow{
			Time: math.MaxUint32, Src: address, Dst: address, FarDst: address, SrcPort: 65535, DstPort: 65535, Protocol: 17,
			Bytes: math.MaxUint64, Packets: math.MaxUint64, Observer: name + strings.Repeat("a", 80), Network: name,
		}
	}
	assert.Less(t, len(newBatch(records).Body), 900_000)
}
