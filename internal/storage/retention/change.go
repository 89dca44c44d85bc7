package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// Open reads the store's settings, and lengthens its retention to the given one. It never shortens it.
func (s *Settings) Open(ctx context.Context) error {
	manifests, err := catalog.Manifests(ctx, s.store)
	if err != nil {
		return err
	}
	err = s.update(ctx, func(stored *view) (*state, error) {
		if stored.encoded == nil {
			return s.first(manifests), nil
		}
		longer := stored.retention.Longer(s.given.Retention)
		if s.given.RetentionOmitted || longer == stored.retention {
			return nil, nil
		}
		s.logger.Info("the retention is lengthened", "retention", describe(manifests.Cuts(longer, stored.retention, time.Time{})))
		next := stored.at(s.now())
		next.retention = longer
		return next, nil
	})
	if err != nil {
		return err
	}
	ignored := manifests.Cuts(s.Policy().Retention, s.given.Retention, time.Time{})
	if len(ignored) > 0 && !s.given.RetentionOmitted {
		s.logger.Warn("--retention is shorter than the store's, which still applies; `svcmap store retention` shortens it",
			"retention", describe(ignored))
	}
	s.logDoubt()
	return nil
}

// first is the state of a store that is new, or of format 1.
func (s *Settings) first(manifests rollup.Manifests) *state {
	first := &state{retention: manifests.Spare(s.given.Retention), clock: rollup.Believe(s.now())}
	if last := manifests.LastChange(); !last.IsZero() {
		first.clock = rollup.Clock{Known: last}.After(0, s.now())
	}
	if spared := manifests.Cuts(first.retention, s.given.Retention, time.Time{}); len(spared) > 0 {
		s.logger.Warn("the store holds older history than this retention allows, so it is kept; `svcmap store retention` sets a limit",
			"retention", describe(spared))
	}
	return first
}

// describe lists the longer side of each cut, as --retention takes it.
func describe(cuts []rollup.Cut) string {
	rules := make([]string, len(cuts))
	for i, cut := range cuts {
		rules[i] = fmt.Sprintf("%s=%s", cut.Key(), cut.Was)
	}
	return strings.Join(rules, ",")
}

// Change is an operator's step.
type Change struct {
	// Retention replaces the store's, unless it is nil.
	Retention *rollup.Retention
	// TrustClock ends any doubt of the machine's clock.
	TrustClock bool
	// Confirmed lets the change delete history, now or later.
	Confirmed bool
}

// Apply returns what a change cuts. It makes the change if that is nothing, or if it is confirmed.
func (s *Settings) Apply(ctx context.Context, change Change) (cuts []rollup.Cut, applied bool, err error) {
	manifests, err := catalog.Manifests(ctx, s.store)
	if err != nil {
		return nil, false, err
	}
	err = s.update(ctx, func(stored *view) (*state, error) {
		next := stored.at(s.now())
		before := next.clock.Trusted(s.now())
		if change.Retention != nil {
			next.retention = *change.Retention
		}
		if change.TrustClock {
			next.clock = rollup.Believe(s.now())
		}
		now := next.clock.Trusted(s.now())
		cuts = manifests.Cuts(stored.retention, next.retention, now)
		shortens := slices.ContainsFunc(cuts, func(cut rollup.Cut) bool { return cut.Age < cut.Was })
		if shortens || now.Sub(before) > rollup.ClockTolerance {
			next.confirmed = now
		} else {
			cuts = nil // what is too old goes no sooner than before
		}
		applied = len(cuts) == 0 || change.Confirmed
		if !applied {
			return nil, nil
		}
		return next, nil
	})
	if applied && err == nil && len(cuts) > 0 {
		s.logger.Warn("an operator has confirmed that history is to go", "retention_was", describe(cuts), "trust_clock", change.TrustClock)
	}
	return cuts, applied, err
}
