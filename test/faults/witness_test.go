//go:build linux

package faults_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/client"
)

const witnessPause = 400 * time.Millisecond

// witness uses every member all through the faults, and fails the test on an answer that is wrong and does not say so.
type witness struct {
	*cluster
	// began is the time in each record, so that a repeat has the same body.
	began                  time.Time
	whole, partial, failed atomic.Int64

	mutex sync.Mutex
	// acknowledged holds the time at which each record that was sent over HTTP was acknowledged.
	acknowledged []time.Time
}

// watch starts a witness, and returns what stops it.
func (c *cluster) watch(pause time.Duration) (stop func()) {
	w := &witness{cluster: c, began: time.Now()}
	turn := 0
	steps := []func(context.Context){func(ctx context.Context) { turn++; w.send(ctx, c.members[turn%len(c.members)]) }}
	for _, m := range c.members {
		steps = append(steps, func(ctx context.Context) { w.checkPast(ctx, m); w.checkFreshness(ctx, m) })
	}
	end := c.repeat(pause, steps...)
	return func() {
		end()
		c.t.Logf("queries during the faults: %d answered and checked, %d marked partial, %d errors (stopped members included); %d records sent over HTTP",
			w.whole.Load(), w.partial.Load(), w.failed.Load(), len(w.acknowledged))
		assert.Positive(c.t, w.whole.Load())
	}
}

// repeat runs each step in a loop of its own, and returns what ends them.
func (c *cluster) repeat(pause time.Duration, steps ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var loops sync.WaitGroup
	for _, step := range steps {
		loops.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				step(ctx)
			}
		})
	}
	c.t.Cleanup(loops.Wait)
	return func() {
		cancel()
		loops.Wait()
	}
}

// send repeats a record under its key, on one member after another, until it is acknowledged.
func (w *witness) send(ctx context.Context, m *member) {
	header := http.Header{"Idempotency-Key": {strconv.Itoa(len(w.acknowledged))}, "Connection": {"close"}}
	err := m.request(ctx, func(ctx context.Context, server *client.Client) error {
		return server.Do(ctx, http.MethodPost, "/v1/ingest", nil, header, bytes.NewReader(httpProbes.record(w.began)), nil)
	})
	if err == nil {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.acknowledged = append(w.acknowledged, time.Now())
	}
}

func (w *witness) claimsWhole(err error) bool {
	switch {
	case err == nil:
		w.whole.Add(1)
	case errors.Is(err, errPartial):
		w.partial.Add(1)
	default:
		w.failed.Add(1)
	}
	return err == nil
}

// checkPast asks for a map that no longer changes.
func (w *witness) checkPast(ctx context.Context, m *member) {
	ch := w.verified.Load()
	if answer, err := m.graph(ctx, ch.query()); w.claimsWhole(err) {
		assert.NoError(w.t, ch.truth.Check(answer), "%s is silently wrong about chapter %d", m.URL, ch.slot)
	}
}

// checkFreshness asks for a map that keeps changing, which must hold all that was acknowledged before its stated time.
func (w *witness) checkFreshness(ctx context.Context, m *member) {
	answer, err := m.graph(ctx, present)
	if !w.claimsWhole(err) {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	owed := sort.Search(len(w.acknowledged), func(i int) bool { return !w.acknowledged[i].Before(asOf(answer)) })
	assert.GreaterOrEqual(w.t, httpProbes.count(answer), uint64(owed), "%s is staler than it says", m.URL)
	assert.LessOrEqual(w.t, httpProbes.count(answer), uint64(len(w.acknowledged)+1), "%s counts a record twice", m.URL)
}
