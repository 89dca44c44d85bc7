package maintenance

import (
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/actors/compactor"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

const deletedMessage = "expired history is deleted"

// queriesEnd is how long after queries were told of an expiry the blocks are deleted. No query runs that long.
const queriesEnd = 2 * time.Minute

func (m *maintainer) planExpiry(u *rollup.Schedule) *task {
	level, span := u.Expired()
	if span.Empty() || u.Now.Sub(m.coarsened) < queriesEnd {
		return nil
	}
	u.Expiry = &messages.Expiry{Level: uint32(level), Start: uint32(span.From), End: uint32(span.To)}
	return m.expiry(u.Expiry)
}

// expiry is the one task for which the layer's lanes stand still: a window whose totals and blocks did not go together
// would be miscounted. Once it has begun, it is finished before anything else.
func (m *maintainer) expiry(e *messages.Expiry) *task {
	level := rollup.Level(e.Level)
	span := rollup.ExpirySpan(e)
	step := &messages.Step{Task: messages.Step_EXPIRE, Layer: uint32(m.layer), Start: e.Start, End: e.End, Level: e.Level}
	t := &task{name: expiring, kind: compactor.Name, steps: compactor.Calls(step)}
	t.last = func(ctx context.Context) error {
		return m.update(ctx, func(manifest *rollup.Manifest) {
			manifest.Expire(level, span)
			manifest.Expiry = nil
			manifest.Expiries++
		})
	}
	t.done = func() {
		m.logExpiry(deletedMessage, level.String(), span, m.env.History.Policy().Retention.Keep[m.layer][level])
	}
	if !e.Begun {
		t.first = func(ctx context.Context) error {
			begun, err := m.stopLanes(ctx, span)
			if !begun {
				*t = task{name: expiring}
			}
			return err
		}
	}
	return t
}

// stopLanes waits for the rounds that began before the manifest showed the expiry. It calls the expiry off if a lane cannot
// be reached, or has work for a late record, whose other parts may be among what would go.
func (m *maintainer) stopLanes(ctx context.Context, span topology.Range) (begun bool, err error) {
	var waiting rollup.Runs
	failure := lane.Await(ctx, m.env, m.lanes())
	if failure == nil {
		waiting, failure = m.waitingPeriods(ctx)
	}
	idle := failure == nil && len(waiting.Within(span)) == 0
	err = m.update(ctx, func(manifest *rollup.Manifest) {
		begun = idle && manifest.Expiry != nil
		if begun {
			manifest.Expiry.Begun = true
		} else {
			manifest.Expiry = nil
		}
	})
	return begun && err == nil, errors.Join(failure, err)
}

func (m *maintainer) logExpiry(message, what string, span topology.Range, retention rollup.Age) {
	m.env.Logger.Info(message, "layer", m.layer.String(), "what", what,
		"from", span.From.Start(), "to", span.To.Start(), "retention", retention.String())
}
