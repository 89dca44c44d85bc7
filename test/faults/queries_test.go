//go:build linux

package faults_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/client"
)

const queryPause = 300 * time.Millisecond

func questions() []string {
	return []string{
		"/v1/graph?group_by=owner", "/v1/top-edges", "/v1/denied", "/v1/tier-inversions", "/v1/cycles", "/v1/coverage", "/v1/diff",
		"/v1/services/checkout", "/v1/services/catalog/callers?depth=0", "/v1/services/web/dependencies?depth=2",
		"/v1/services/pricing/blast-radius", "/v1/services/web/unhealthy", "/v1/services/cart/traffic", "/v1/services/catalog/request-paths",
		"/v1/paths?source=web&target=ledger-db", "/v1/history?source=web&target=catalog", "/v1/explain?source=checkout&target=payments",
		"/v1/example-traces?source=web&target=catalog", "/v1/search?q=pay", "/v1/properties", "/v1/reports/unused", "/v1/reports/cost",
		"/v1/exports/grafana",
	}
}

// tally counts the outcomes of one loop's requests.
type tally struct{ answered, failed int }

func (t *tally) note(err error) bool {
	if err != nil {
		t.failed++
		return false
	}
	t.answered++
	return true
}

// askAround asks any member all kinds of question, checks old episodes, and follows changes. It returns what stops it.
func (s *soak) askAround() (stop func()) {
	var mixed, checked, streams tally
	anyone := func() *member { return s.members[rand.IntN(len(s.members))] }
	stopMixed := s.repeat(queryPause, func(ctx context.Context) {
		question := questions()[(mixed.answered+mixed.failed)%len(questions())]
		_, err := anyone().get(ctx, s.withRange(question))
		mixed.note(err)
		assert.False(s.t, blamesRequest(err), "%s: %v", question, err)
	})
	stopOthers := s.repeat(time.Second, func(ctx context.Context) {
		if old, found := s.shop.anyCompleted(); found {
			m := anyone()
			if answer, err := m.graph(ctx, old.query); checked.note(err) {
				assert.Equal(s.t, old.truth, totalsOf(answer), "%s is silently wrong about %s", m.URL, old.query)
			}
		}
	}, func(ctx context.Context) {
		events, err := anyone().get(ctx, "/v1/changes")
		if len(events) > 0 && errors.Is(err, context.DeadlineExceeded) { // it is the follower that hangs up
			err = nil
		}
		streams.note(err)
	})
	return func() {
		stopMixed()
		stopOthers()
		s.t.Logf("with stopped members asked too: mixed queries %+v, checks of old episodes %+v, streams of changes %+v", mixed, checked, streams)
		assert.Greater(s.t, mixed.answered, len(questions()))
	}
}

// withRange makes one question in three about an old episode. The others are about the last ten minutes, so that their
// cost does not grow with the run.
func (s *soak) withRange(question string) string {
	span := "from=-10m"
	if old, found := s.shop.anyCompleted(); found && rand.IntN(3) == 0 {
		span = old.query
	}
	if strings.Contains(question, "?") {
		return question + "&" + span
	}
	return question + "?" + span
}

// get returns as much of an answer as arrives in time.
func (m *member) get(ctx context.Context, target string) (body []byte, err error) {
	parsed, _ := url.Parse(target) // the test's own text
	err = m.request(ctx, func(ctx context.Context, server *client.Client) error {
		answer, err := server.Open(ctx, http.MethodGet, parsed.Path, parsed.Query(), http.Header{"Connection": {"close"}}, nil)
		if err != nil {
			return err
		}
		defer answer.Close()
		body, err = io.ReadAll(answer)
		return err
	})
	return body, err
}
