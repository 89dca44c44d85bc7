// Package streams is what live inventories have in common: several streams, all of which must be current.
package streams

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// The least and the longest time between two attempts.
const (
	leastPause   = 250 * time.Millisecond
	longestPause = 10 * time.Second
)

// ErrListing says that a source has not failed, but is not current yet.
var ErrListing = errors.New("the source is being listed")

// State says whether the parts of a source are current, and guards what they have read. It is safe for concurrent use.
type State struct {
	name, location string
	facts          func() []fact.Fact

	mutex   sync.Mutex
	version uint64
	// problems holds nil for each part that is current.
	problems []error
}

// Name joins a kind of source and what tells it from others of its kind.
func Name(kind, scope, network string) string {
	return strings.TrimSuffix(strings.TrimSuffix(kind+":"+scope, ":")+"@"+network, "@")
}

// NewState returns a state of which no part is current. It calls facts as Change calls its argument.
func NewState(name, location string, parts int, facts func() []fact.Fact) *State {
	return &State{name: name, location: location, facts: facts, version: 1, problems: slices.Repeat([]error{ErrListing}, parts)}
}

// Name is the Source of the statements.
func (s *State) Name() string { return s.name }

// Location is the address of the source.
func (s *State) Location() string { return s.location }

// Change calls a function that alters what the facts are made from.
func (s *State) Change(alter func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	alter()
	s.version++
}

// Current says that a part is up to date.
func (s *State) Current(part int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.problems[part] = nil
}

// Lost says that a part is not up to date. With no error, an earlier one stays.
func (s *State) Lost(part int, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.problems[part] = cmp.Or(err, s.problems[part], ErrListing)
}

// Err is nil while all parts are current.
func (s *State) Err() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if i := slices.IndexFunc(s.problems, func(err error) bool { return err != nil && !errors.Is(err, ErrListing) }); i >= 0 {
		return s.problems[i]
	}
	return cmp.Or(s.problems...)
}

// Version changes when the facts may have. It is zero unless all parts are current.
func (s *State) Version() uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if cmp.Or(s.problems...) != nil {
		return 0
	}
	return s.version
}

// Facts returns the facts, if all parts are current.
func (s *State) Facts() ([]fact.Fact, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if cmp.Or(s.problems...) != nil {
		return nil, false
	}
	return s.facts(), true
}

// Repeat makes attempts to follow a part until ctx ends, the more slowly the longer they fail.
func (s *State) Repeat(ctx context.Context, part int, attempt func(context.Context) error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: leastPause, MaxInterval: longestPause, Multiplier: 2}
	for ctx.Err() == nil {
		began := time.Now()
		err := attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			s.Lost(part, err)
		}
		if err == nil || time.Since(began) > longestPause { // it worked for a while
			pauses.Reset()
		}
		pause.For(ctx, pauses.NextBackOff()-time.Since(began))
	}
}
