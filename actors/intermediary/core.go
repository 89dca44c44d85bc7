package intermediary

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Stage returns that of the intermediaries. A round takes a day of a backfill, since each one fits its periods anew.
func Stage(env *actors.Env) lane.Stage {
	return lane.Stage{
		Stage: layout.Intermediaries, WindowsPerRound: 4 * topology.WindowsPerPeriod, ColdReach: coldReach,
		New: func(own layout.Lane) lane.Core { return &core{env: env, lane: own} },
	}
}

func coldReach(p topology.Period) (reach topology.Range) {
	for _, near := range p.Around() {
		reach = reach.Union(near.Horizon())
	}
	return reach
}

// core finds the groups that a lane's notices bear on. Intermediaries that call each other form a group, which the
// first by name resolves, so loops need no protocol.
type core struct {
	env  *actors.Env
	lane layout.Lane
}

// changes lists the windows in which the hops of each intermediary changed.
type changes map[topology.Endpoint][]topology.Window

func (c *core) Derive(ctx context.Context, work *lane.Work, emit func(*messages.Derived) error) error {
	d := &derivation{core: c, turn: work.Turn, emit: emit, taken: map[member][]string{}}
	var err error
	if d.changed, err = c.changesIn(ctx, work.Notices); err != nil || len(d.changed) == 0 {
		return err
	}
	if d.hasCalls, err = c.hasCalls(ctx); err != nil {
		return err
	}
	// Most intermediaries call no other, so each is first asked alone.
	for _, p := range topology.Window(work.Notices[0].At.Window).Period().Around() {
		// A period that gets its first hops later sends notices of its own.
		hasHops := len(work.Manifest.Within(p.Range())) > 0
		for junction := range d.changed {
			if request := d.request(p, []string{string(junction)}); hasHops || len(request.Windows) > 0 {
				d.next = append(d.next, request)
			}
		}
	}
	for len(d.next) > 0 {
		if err := d.askNext(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *core) changesIn(ctx context.Context, notices []*messages.Notice) (changes, error) {
	changed := changes{}
	var own []string
	if slices.ContainsFunc(notices, (*messages.Notice).GetWhole) {
		kinds, err := catalog.Nodes(ctx, c.env.Store, topology.Window(notices[0].At.Window).Period().Horizon())
		if err != nil {
			return nil, err
		}
		for id, kind := range kinds {
			junction := topology.NewEndpoint(kind, id, "", "")
			if kind.Intermediary() && layout.LaneOfJunction(junction, c.env.Shards) == c.lane {
				own = append(own, string(junction))
			}
		}
	}
	for _, notice := range notices {
		junctions := notice.Junctions
		if notice.Whole {
			junctions = slices.Concat(junctions, own)
		}
		for _, junction := range junctions {
			endpoint := topology.Endpoint(junction).Bare()
			changed[endpoint] = append(changed[endpoint], topology.Window(notice.At.Window))
		}
	}
	return changed, nil
}

func (c *core) hasCalls(ctx context.Context) (bool, error) {
	for _, layer := range calls.CallLayers() {
		if manifest, err := catalog.Manifest(ctx, c.env.Store, layer); err != nil || len(manifest.Entries) > 0 {
			return true, err
		}
	}
	return false, nil
}
