// Package retention keeps in the store how long history is kept, and what time is known to have come. So neither the
// flags nor the clock of one start can delete history.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// saveEvery is how often the known time is stored.
const saveEvery = time.Minute

// Settings is one member's view of the stored settings. It is safe for concurrent use.
type Settings struct {
	store  sinks.Store
	given  rollup.Policy
	now    func() time.Time
	logger *slog.Logger

	view atomic.Pointer[view]
	// updating lets one update at a time replace the view.
	updating sync.Mutex
	// doubting is what Refresh last logged.
	doubting atomic.Bool
}

// state is what is stored.
type state struct {
	retention rollup.Retention
	clock     rollup.Clock
	confirmed time.Time
}

type view struct {
	state
	// encoded is nil while nothing is stored.
	encoded []byte
	// seen is when this member first read it. No more time than has run since is added to the known time.
	seen time.Time
}

// at returns the state with its clock moved on.
func (v *view) at(now time.Time) *state {
	next := v.state
	next.clock = v.clockAt(now)
	return &next
}

func (v *view) clockAt(now time.Time) rollup.Clock {
	return v.clock.After(max(now.Sub(v.seen), 0), now)
}

// New returns settings that are the given ones until Open.
func New(store sinks.Store, given rollup.Policy, now func() time.Time, logger *slog.Logger) *Settings {
	s := &Settings{store: store, given: given, now: now, logger: logger}
	started := now()
	s.view.Store(&view{state: state{retention: given.Retention, clock: rollup.Believe(started)}, seen: started})
	return s
}

// Policy is the member's own, with the store's retention.
func (s *Settings) Policy() *rollup.Policy {
	policy := s.given
	stored := s.view.Load()
	policy.Retention = stored.retention
	policy.Confirmed = stored.confirmed
	return &policy
}

// Clock says what time is known to have come, and whether the machine's clock is in doubt.
func (s *Settings) Clock() rollup.Clock { return s.view.Load().clockAt(s.now()) }

// Trusted is the time by which all that deletes must judge ages.
func (s *Settings) Trusted() time.Time { return s.Clock().Trusted(s.now()) }

// Earliest is the time, in Unix seconds, of the oldest record that a layer takes. Zero means any.
func (s *Settings) Earliest(layer calls.Layer) int64 {
	return s.view.Load().retention.Earliest(layer, s.Trusted())
}

// EarliestOfAny is Earliest for the layer that is kept longest.
func (s *Settings) EarliestOfAny() int64 {
	earliest := s.Earliest(calls.Network)
	for _, layer := range calls.CallLayers() {
		earliest = min(earliest, s.Earliest(layer))
	}
	return earliest
}

// Future reports whether a stored time has not come by any clock, so that a wrong one must have written it.
func (s *Settings) Future(at time.Time) bool {
	at = at.Add(-rollup.ClockTolerance)
	return at.After(s.now()) && at.After(s.Clock().Known)
}

// Refresh learns what other members have changed, and stores the known time once a minute.
func (s *Settings) Refresh(ctx context.Context) error {
	err := s.update(ctx, func(stored *view) (*state, error) {
		next := stored.at(s.now())
		// Doubt must not build up while any member's clock agrees with the store.
		cleared := stored.clock.Doubted > 0 && next.clock.Doubted == 0
		if !cleared && s.now().Sub(stored.seen) < saveEvery {
			return nil, nil
		}
		return next, nil
	})
	s.logDoubt()
	return err
}

// update stores what change returns, unless that is nil. It starts again if another member was quicker.
func (s *Settings) update(ctx context.Context, change func(stored *view) (*state, error)) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	for {
		if err := s.read(ctx); err != nil {
			return fmt.Errorf("read the retention: %w", err)
		}
		next, err := change(s.view.Load())
		if err != nil || next == nil {
			return err
		}
		err = s.write(ctx, *next)
		if err == nil {
			return nil
		}
		if !errors.Is(err, sinks.ErrConflict) {
			return fmt.Errorf("store the retention: %w", err)
		}
	}
}

func (s *Settings) read(ctx context.Context) error {
	encoded, err := layout.HistorySettings().Get(ctx, s.store)
	if err != nil || string(encoded) == string(s.view.Load().encoded) {
		return err
	}
	if encoded == nil {
		return errors.New("it is no longer in the store")
	}
	return s.see(encoded)
}

func (s *Settings) see(encoded []byte) error {
	var stored messages.HistorySettings
	if err := proto.Unmarshal(encoded, &stored); err != nil {
		return err
	}
	retention, err := rollup.DecodeRetention(stored.Retention)
	if err != nil {
		return err
	}
	clock := rollup.Clock{Known: time.Unix(stored.KnownTime, 0), Doubted: time.Duration(stored.Doubted) * time.Second}
	s.view.Store(&view{state: state{retention, clock, time.Unix(stored.Confirmed, 0)}, encoded: encoded, seen: s.now()})
	return nil
}

func (s *Settings) write(ctx context.Context, next state) error {
	encoded, err := proto.Marshal(&messages.HistorySettings{
		Retention: next.retention.Encode(),
		KnownTime: next.clock.Known.Unix(),
		Confirmed: next.confirmed.Unix(),
		Doubted:   int64(next.clock.Doubted / time.Second),
	})
	if err != nil {
		return err
	}
	if err := layout.HistorySettings().Swap(ctx, s.store, s.view.Load().encoded, encoded); err != nil {
		return err
	}
	return s.see(encoded)
}

func (s *Settings) logDoubt() {
	clock := s.Clock()
	doubting := clock.Doubted > 0
	switch {
	case s.doubting.Swap(doubting) == doubting:
	case doubting:
		s.logger.Warn("the clock is far from the store's last known time, so history expires by the earlier of the two; "+
			"if the clock is right, wait or run `svcmap store retention --trust-clock`",
			"clock", s.now().UTC().Format(time.RFC3339), "known", clock.Known.UTC().Format(time.RFC3339))
	default:
		s.logger.Info("the clock is trusted again")
	}
}
