package maintenance

import (
	"context"

	"github.com/svcmap/svcmap/actors/compactor"
	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// The names of the tasks, as the metrics give them.
const (
	redating      = "redate"
	compacting    = "compact"
	coarsening    = "coarsen"
	expiringSpans = "expire_spans"
	summarising   = "summarise_samples"
	expiring      = "expire"
	handingOff    = "hand_off"
	clearing      = "clear_cold"
)

// summarisedAtOnce is how many windows one step reads, which bounds how long a lane's live traffic waits for it.
const summarisedAtOnce = topology.WindowsPerPeriod / 6

// plan returns the most pressing task, or nil. It may change the manifest, which must then be stored before the task runs.
func (m *maintainer) plan(manifest *rollup.Manifest, waiting rollup.Runs) *task {
	if manifest.Expiry != nil {
		return m.expiry(manifest.Expiry)
	}
	u := &rollup.Schedule{
		Manifest: manifest, Policy: m.env.History.Policy(), Layer: m.layer,
		Now: m.env.Now(), Trusted: m.env.History.Trusted(), Waiting: waiting,
	}
	for _, planner := range []struct {
		name string
		plan func(*rollup.Schedule) *task
	}{
		{redating, m.planRedating},
		{compacting, m.planCompaction},
		{coarsening, m.planCoarsening},
		{expiringSpans, m.planSpans},
		{summarising, m.planSummaries},
		{clearing, m.planClearing},
		{expiring, m.planExpiry},
		{handingOff, m.planHandOff},
	} {
		if u.Now.Before(m.resting[planner.name].Until) {
			continue
		}
		if t := planner.plan(u); t != nil {
			t.name = planner.name
			return t
		}
	}
	return nil
}

func (m *maintainer) forCompactors(kind messages.Step_Task, span topology.Range) []cluster.Call {
	return compactor.Calls(&messages.Step{Task: kind, Layer: uint32(m.layer), Start: uint32(span.From), End: uint32(span.To)})
}

func (m *maintainer) forLanes(span topology.Range) []cluster.Call {
	request := &messages.ExpireDetail{Start: uint32(span.From), End: uint32(span.To)}
	return lane.Calls(m.env.Lanes(layout.Stage(m.layer)), request)
}

func (m *maintainer) planRedating(u *rollup.Schedule) *task {
	if !u.Redate(m.env.History.Future) {
		return nil
	}
	return &task{}
}

func (m *maintainer) planCompaction(u *rollup.Schedule) *task {
	due, busy := u.Settled()
	if len(due) == 0 {
		return nil
	}
	t := &task{kind: compactor.Name, periods: due, finish: func(e *rollup.Entry) { e.Uncompacted = false }}
	t.steps = compactor.Calls(&messages.Step{Task: messages.Step_FOLD, Layer: uint32(m.layer), Busy: busy.Encode()})
	for _, p := range due {
		if m.layer == calls.Network {
			t.steps = append(t.steps, m.forCompactors(messages.Step_PACK, p.Range())...)
		}
	}
	t.last = func(ctx context.Context) error {
		if err := m.packEvidence(ctx, due); err != nil {
			return err
		}
		return catalog.RollUp(ctx, m.env.Store, m.layer, due)
	}
	return t
}

func (m *maintainer) packEvidence(ctx context.Context, periods []topology.Period) error {
	if m.layer != calls.Network {
		return nil
	}
	for _, p := range periods {
		if err := decider.Pack(ctx, m.env, p); err != nil {
			return err
		}
	}
	return nil
}

func (m *maintainer) planCoarsening(u *rollup.Schedule) *task {
	expired := u.Coarsen()
	if len(expired) == 0 {
		return nil
	}
	return &task{done: func() {
		m.coarsened = m.env.Now()
		for level, span := range expired {
			m.logExpiry("history has expired", level.String(), span, u.Retention.Keep[m.layer][level])
		}
	}}
}

func (m *maintainer) planSpans(u *rollup.Schedule) *task {
	entry := u.SpansExpired()
	if entry == nil {
		return nil
	}
	span := entry.Period.Range()
	return &task{
		first: m.env.Blocks.ProbeCold, // the lanes would wait for it
		kind:  lane.Name, steps: m.forLanes(span),
		periods: []topology.Period{entry.Period}, finish: func(e *rollup.Entry) { e.SpansGone = true },
		done: func() { m.logExpiry(deletedMessage, "spans", span, u.Retention.Spans) },
	}
}

// planSummaries has each lane note which samples it has counted, before they expire.
func (m *maintainer) planSummaries(u *rollup.Schedule) *task {
	entry := u.SamplesExpired()
	if entry == nil {
		return nil
	}
	t := &task{kind: lane.Name, periods: []topology.Period{entry.Period}}
	t.finish = func(e *rollup.Entry) { e.SpansGone = true }
	span := entry.Period.Range()
	for from := span.From; from < span.To; from += summarisedAtOnce {
		t.steps = append(t.steps, m.forLanes(topology.Range{From: from, To: from + summarisedAtOnce})...)
	}
	return t
}

// planClearing deletes cold files after the expiry, and apart from it, so that a bucket that is down holds up no record.
func (m *maintainer) planClearing(u *rollup.Schedule) *task {
	entry := u.Stranded()
	if entry == nil {
		return nil
	}
	span := entry.Period.Range()
	return &task{
		periods: []topology.Period{entry.Period}, finish: func(e *rollup.Entry) { e.Files = false },
		last: func(ctx context.Context) error {
			limited, cancel := context.WithTimeout(ctx, blocks.ColdTimeout)
			defer cancel()
			return m.env.Blocks.RemoveCold(limited, m.layer, span)
		},
	}
}

// planHandOff first notes that the period may have files, so that they are cleared whatever becomes of the hand-off.
func (m *maintainer) planHandOff(u *rollup.Schedule) *task {
	entry := u.Cooled()
	if entry == nil {
		return nil
	}
	entry.Files = true
	return &task{
		kind: compactor.Name, steps: m.forCompactors(messages.Step_HAND_OFF, entry.Period.Range()),
		periods: []topology.Period{entry.Period}, finish: func(e *rollup.Entry) { e.Cold = true },
	}
}
