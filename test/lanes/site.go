//go:build unix

// Package lanes puts faults in the way of one part of a real server's work. Its tests show that the rest goes on, and
// the benchmarks measure how far behind that is.
package lanes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// patience only turns a hang into a failure.
const patience = 2 * time.Minute

// Site is a server, and the count of all that it has acknowledged.
type Site struct {
	*harness.Server
	// Recent is in a window that has ended, and whose records are still live.
	Recent time.Time

	t     testing.TB
	mutex sync.Mutex
	// serial makes each record differ from all others.
	serial       int
	acknowledged Counts
}

// Call names an edge of one layer.
type Call struct {
	Layer  Layer
	Caller string
}

// Counts holds packets or requests.
type Counts map[Call]uint64

// NewSite takes a server that is running, or will be before anything is sent.
func NewSite(t testing.TB, server *harness.Server) *Site {
	recent := time.Now().Truncate(5 * time.Minute).Add(-4 * time.Minute)
	return &Site{Server: server, Recent: recent, t: t, acknowledged: Counts{}}
}

func (s *Site) nextSerial() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.serial++
	return s.serial
}

// Offer sends one call once. It fails if the server does not acknowledge it, which for overload is no fault.
func (s *Site) Offer(call Call, at time.Time) error {
	path, body := call.request(s.nextSerial(), at)
	answer, err := s.Try(http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return err
	}
	if answer.Status >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %d %s", path, answer.Status, answer.Body)
	}
	s.count(call)
	return nil
}

// SendAndWait sends one call with wait=true. It counts as acknowledged, so the context must last until it is stored.
func (s *Site) SendAndWait(ctx context.Context, call Call, at time.Time) error {
	path, body := call.request(s.nextSerial(), at)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path+"?wait=true", bytes.NewReader(body))
	if err != nil {
		return err
	}
	s.count(call)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (s *Site) count(call Call) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.acknowledged[call]++
}

// Acknowledged is how often a call has been.
func (s *Site) Acknowledged(call Call) uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.acknowledged[call]
}

// Send offers a call until it is acknowledged.
func (s *Site) Send(call Call, at time.Time) {
	s.t.Helper()
	s.Await(fmt.Sprint(call, " to be taken"), func() error { return s.Offer(call, at) })
}

// Await tries until there is no error.
func (s *Site) Await(what string, try func() error) {
	s.t.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		require.Less(s.t, time.Since(began), patience, "waiting for %s: %v", what, err)
	}
}

// Around asks for the map of the window of a time.
func (s *Site) Around(at time.Time) (*servicemap.Map, error) {
	return s.graph(fmt.Sprintf("from=%d&to=%d", at.Unix(), at.Unix()+1))
}

func (s *Site) graph(query string) (*servicemap.Map, error) {
	answer, err := s.Try(http.MethodGet, "/v1/graph?"+query, nil, nil)
	if err != nil {
		return nil, err
	}
	if answer.Status != http.StatusOK {
		return nil, fmt.Errorf("%d %s", answer.Status, answer.Body)
	}
	var m servicemap.Map
	return &m, json.Unmarshal([]byte(answer.Body), &m)
}

// Delay sends a recent call from a new caller, and returns the time until a query shows it.
func (s *Site) Delay(layer Layer) time.Duration {
	s.t.Helper()
	call := Call{layer, fmt.Sprint("probe-", s.nextSerial())}
	began := time.Now()
	s.Send(call, s.Recent)
	s.AwaitShown(call)
	return time.Since(began)
}

// AwaitShown waits until the recent map has all that was acknowledged of a call.
func (s *Site) AwaitShown(call Call) {
	s.t.Helper()
	s.Await(fmt.Sprint(call, " to show"), func() error {
		m, err := s.Around(s.Recent)
		if err == nil && countsOf(m)[call] != s.Acknowledged(call) {
			err = fmt.Errorf("%d of %d show", countsOf(m)[call], s.Acknowledged(call))
		}
		return err
	})
}

// RequireExact gives the server one chance: its first answer that claims to be whole and fresh must be right.
func (s *Site) RequireExact() {
	s.t.Helper()
	since := time.Now()
	var m *servicemap.Map
	s.Await("a whole and fresh map", func() (err error) {
		if m, err = s.graph("from=-30d"); err != nil {
			return err
		}
		if m.Partial != nil || m.Freshness.AsOf == nil || m.Freshness.AsOf.Before(since) {
			return fmt.Errorf("it is %+v, and %+v", m.Freshness, m.Partial)
		}
		return nil
	})
	require.Equal(s.t, s.acknowledged, countsOf(m))
	s.Await("the gaps to close", func() (err error) {
		if m, err = s.graph("from=-30d"); err == nil && slices.ContainsFunc(m.Gaps, isHeldUp) {
			err = fmt.Errorf("they are %+v", m.Gaps)
		}
		return err
	})
}

// RequireHeldUp waits until answers say that a time's window lacks a record that has been acknowledged.
func (s *Site) RequireHeldUp(at, acknowledged time.Time) {
	s.t.Helper()
	// Whole hours are answered without the cold tier.
	hour := at.Truncate(time.Hour)
	s.Await("a gap for what is held up", func() error {
		m, err := s.graph(fmt.Sprintf("from=%d&to=%d", hour.Unix(), hour.Add(time.Hour).Unix()))
		if err != nil {
			return err
		}
		if asOf := m.Freshness.AsOf; asOf != nil {
			require.False(s.t, asOf.After(acknowledged), "the answer claims to be as of %v", asOf)
		}
		for _, gap := range m.Gaps {
			if isHeldUp(gap) && !gap.From.After(at) && gap.To.After(at) {
				return nil
			}
		}
		return fmt.Errorf("the gaps are %+v", m.Gaps)
	})
}

func isHeldUp(gap servicemap.Gap) bool { return gap.Reason == "held_up" }
