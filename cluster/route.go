package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A refused batch is sent again after 2, 4, 8... ms: for about two seconds in all. Views converge in milliseconds.
const (
	firstRetryPause = 2 * time.Millisecond
	maxRetries      = 10
)

// share is some of a batch's calls.
type share struct {
	calls     []Call
	positions []int
}

func (s *share) add(position int, call Call) {
	s.calls = append(s.calls, call)
	s.positions = append(s.positions, position)
}

func (s *share) fill(all, own []Result) {
	for i, result := range own {
		all[s.positions[i]] = result
	}
}

// route splits the calls by owner. Those that an owner refuses are routed again, by the view of that time.
func (m *Member) route(ctx context.Context, kind string, calls []Call, retries int) []Result {
	e := m.epoch.Load()
	if !e.usable() {
		return failAll(len(calls), errNoMembers)
	}
	askOwner := func(owner int, calls []Call) []Result {
		return m.askMember(ctx, e, owner, kind, calls, retries, func() []Result {
			return m.route(ctx, kind, calls, retries+1)
		})
	}
	switch {
	case len(e.Members) == 1:
		return askOwner(0, calls)
	case len(calls) == 1:
		return askOwner(m.owner(e, kind, calls[0].Identity), calls)
	}
	shares := make([]share, len(e.Members))
	for i, call := range calls {
		shares[m.owner(e, kind, call.Identity)].add(i, call)
	}
	results := make([]Result, len(calls))
	var owners sync.WaitGroup
	for owner, s := range shares {
		if len(s.calls) > 0 {
			owners.Go(func() { s.fill(results, askOwner(owner, s.calls)) })
		}
	}
	owners.Wait()
	return results
}

// owner returns the index of the member on which an actor lives.
func (m *Member) owner(e *epoch, kind, identity string) int {
	if h := m.hosts[kind]; h != nil && h.Beside != nil {
		kind, identity = h.Beside(identity)
	}
	return e.placement.owner(kind, identity)
}

// routeTo makes calls on one member, whoever owns the identities.
func (m *Member) routeTo(ctx context.Context, address, kind string, calls []Call, retries int) []Result {
	e := m.epoch.Load()
	member := slices.Index(e.Members, address)
	if member < 0 || !e.usable() {
		return failAll(len(calls), errViewChanged)
	}
	return m.askMember(ctx, e, member, kind, calls, retries, func() []Result {
		return m.routeTo(ctx, address, kind, calls, retries+1)
	})
}

func (m *Member) askMember(
	ctx context.Context, e *epoch, member int, kind string, calls []Call, retries int, again func() []Result,
) []Result {
	if member == e.self {
		return m.askLocal(ctx, e, kind, calls)
	}
	results, err := m.askRemote(ctx, e, e.Members[member], kind, calls)
	if errors.Is(err, errDisputed) {
		e.disputed.Store(true)
	}
	switch {
	case err == nil:
		return results
	case !errors.Is(err, errRefused):
		return failAll(len(calls), err)
	case retries == maxRetries:
		return failAll(len(calls), fmt.Errorf("%w (%s)", err, e.Members[member]))
	}
	select {
	case <-ctx.Done():
		return failAll(len(calls), e.whyEnded(ctx))
	case <-e.replaced:
	case <-time.After(firstRetryPause << retries):
	}
	return again()
}
