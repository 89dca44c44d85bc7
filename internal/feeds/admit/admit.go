// Package admit is the way of a request through any feed: it waits briefly for a place and for credit, is decoded, and
// is committed within a time limit.
package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

// The defaults of Limits.
const (
	DefaultPatience     = time.Second
	DefaultStoreTimeout = 15 * time.Second
)

// ClockSkew is how far ahead of the server's clock a record may start.
const ClockSkew = time.Hour

// PlacesPerCore is how many small requests a core serves, since they mostly wait for the store.
const PlacesPerCore = 8

// After these a sender should try again. Any other error is a fault in the request itself.
var (
	ErrBusy        = errors.New("the server is taking records as fast as it can store them")
	ErrUnavailable = errors.New("the records cannot be stored now")
)

// Unavailable wraps a failure that is not the request's.
func Unavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }

// Rules returns those of the records that a server takes from a feed at some time.
func Rules(feed string, now time.Time) summing.Rules {
	return summing.Rules{Feed: feed, NeedTime: true, Latest: now.Add(ClockSkew).Unix()}
}

// Limits says how long a request waits for its turn, and how long for the store. Zero values take the defaults.
type Limits struct{ Patience, StoreTimeout time.Duration }

// Gate bounds the requests that are worked on. It is safe for concurrent use.
type Gate struct {
	Limits
	places *semaphore.Weighted
	credit func(context.Context) error
}

// NewGate returns a gate whose requests also wait for credit, unless that is nil.
func NewGate(limits Limits, credit func(context.Context) error) *Gate {
	limits.Patience = cmp.Or(limits.Patience, DefaultPatience)
	limits.StoreTimeout = cmp.Or(limits.StoreTimeout, DefaultStoreTimeout)
	places := semaphore.NewWeighted(int64(PlacesPerCore * runtime.GOMAXPROCS(0)))
	return &Gate{Limits: limits, places: places, credit: credit}
}

// Enter takes up to PlacesPerCore places, which Leave must give back, or else fails with ErrBusy.
func (g *Gate) Enter(ctx context.Context, places int64) error {
	ctx, cancel := context.WithTimeout(ctx, g.Patience)
	defer cancel()
	if g.places.Acquire(ctx, places) != nil {
		return ErrBusy
	}
	if g.credit != nil && g.credit(ctx) != nil {
		g.Leave(places)
		return ErrBusy
	}
	return nil
}

// Leave gives places back.
func (g *Gate) Leave(places int64) { g.places.Release(places) }

// Store makes a call to the store within the time limit. Its failure is wrapped by Unavailable.
func (g *Gate) Store(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, g.StoreTimeout)
	defer cancel()
	if err := call(ctx); err != nil {
		return Unavailable(err)
	}
	return nil
}

// Take is the whole way of a small request.
func (g *Gate) Take(ctx context.Context, decode func() error, commit func(context.Context) error) error {
	if err := g.Enter(ctx, 1); err != nil {
		return err
	}
	defer g.Leave(1)
	if err := decode(); err != nil {
		return err
	}
	return g.Store(ctx, commit)
}
