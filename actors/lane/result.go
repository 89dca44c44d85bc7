package lane

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// result is what the catalog and other lanes must learn from the windows of one period that were derived.
type result struct {
	period topology.Period
	// changed holds the windows in which sheets changed, which may lie in the periods on either side.
	changed []topology.Window
	// nodes and bindings may be new to the period's lists.
	nodes, bindings []string
	reports         []*messages.WindowReport
	// junctions holds, by window, the intermediaries whose hops changed, and outward the windows whose direct links may
	// explain a gateway's.
	junctions map[topology.Window][]string
	outward   []topology.Window
	// paired holds a window in which a call layer's pairs changed, if any.
	paired    []topology.Window
	forwarded []*messages.Notice
}

func (r *result) add(derived *messages.Derived) {
	r.nodes = append(r.nodes, derived.Nodes...)
	r.bindings = append(r.bindings, derived.Bindings...)
	r.forwarded = append(r.forwarded, derived.Forwarded...)
	if derived.Report != nil {
		r.reports = append(r.reports, derived.Report)
	}
	for _, number := range derived.Windows {
		w := topology.Window(number)
		r.changed = append(r.changed, w)
		if len(derived.Junctions) > 0 {
			if r.junctions == nil {
				r.junctions = map[topology.Window][]string{}
			}
			r.junctions[w] = append(r.junctions[w], derived.Junctions...)
		}
		if derived.Outward {
			r.outward = append(r.outward, w)
		}
		if derived.PairsChanged {
			r.paired = []topology.Window{w}
		}
	}
}

// record writes the sheets, and then the catalog by which queries and maintenance find them.
func (r *round) record(ctx context.Context, publisher *publish.Publisher, result *result) (err error) {
	if len(result.reports) > 0 {
		write, err := catalog.NoteReports(ctx, r.env.Store, r.lane, result.period, result.reports)
		if err != nil {
			return err
		}
		if err := publisher.Add(ctx, &messages.Output{Sheets: []*messages.Write{write}}); err != nil {
			return err
		}
	}
	if err := publisher.Flush(ctx); err != nil {
		return err
	}
	// Bindings come first, so that no query finds a name without what it means.
	if err := r.list(ctx, listKey{layout.Bindings, result.period}, result.bindings); err != nil {
		return err
	}
	if err := r.list(ctx, listKey{layout.Nodes, result.period}, result.nodes); err != nil {
		return err
	}
	if len(result.changed)+len(result.reports) == 0 {
		return nil
	}
	r.ledger.Changes++
	manifest, err := catalog.Update(ctx, r.env.Store, r.stage.Layer(), func(manifest *rollup.Manifest) bool {
		return r.shelve(manifest, result)
	})
	if err == nil {
		r.manifest = manifest
	}
	return err
}

// shelve reports whether the result was news to the manifest.
func (r *round) shelve(manifest *rollup.Manifest, result *result) (news bool) {
	touch := func(w topology.Window) {
		news = manifest.Touch(w.Period(), r.env.Now(), r.env.History.Policy().CompactAfter/2) || news
	}
	for _, w := range result.changed {
		touch(w)
	}
	for _, report := range result.reports {
		w := topology.Window(report.Window)
		touch(w)
		if len(report.Feeds) > 0 || r.stage.Layer() != calls.Network {
			news = manifest.Hear(rollup.AnyFeed, w, false) || news
		}
		news = manifest.HearAt(report.Latest) || news
		for feed, reported := range report.Feeds {
			news = manifest.HearAt(reported.Latest) || news
			news = manifest.Hear(feed, w, reported.Lost > 0) || news
			news = manifest.NoteTimely(w, reported) || news
			if r.stage.Layer() == calls.Network && reported.ByMinute < reported.Heard {
				news = manifest.NoteUnslotted(w) || news
			}
		}
		for agent, heartbeat := range report.Agents {
			news = manifest.HearAgent(agent, heartbeat) || news
		}
	}
	for _, junctions := range result.junctions {
		for _, junction := range junctions {
			if topology.Endpoint(junction).Kind().Forwards() {
				news = manifest.NoteGateway(junction) || news
			}
		}
	}
	return news
}

// keptLists is how many lists a lane keeps open: those of three periods.
const keptLists = 6

type listKey struct {
	list   layout.List
	period topology.Period
}

type openLists map[listKey]*catalog.List

func (r *round) list(ctx context.Context, key listKey, items []string) error {
	if len(items) == 0 {
		return nil
	}
	if r.lists[key] == nil {
		list, err := catalog.OpenList(ctx, r.env.Store, key.list, r.stage.Layer(), rollup.Hours.Unit(key.period.Range().From))
		if err != nil {
			return err
		}
		if r.lists == nil {
			r.lists = openLists{}
		}
		if len(r.lists) == keptLists {
			byPeriod := func(a, b listKey) int { return cmp.Compare(a.period, b.period) }
			delete(r.lists, slices.MinFunc(slices.Collect(maps.Keys(r.lists)), byPeriod))
		}
		r.lists[key] = list
	}
	return r.lists[key].Add(ctx, items)
}

// noticesFor returns those for the lanes of intermediaries.
func (r *round) noticesFor(ctx context.Context, result *result) ([]*messages.Notice, error) {
	type place struct {
		lane   layout.Lane
		window topology.Window
	}
	notices := map[place]*messages.Notice{}
	notice := func(lane layout.Lane, w topology.Window) *messages.Notice {
		if notices[place{lane, w}] == nil {
			notices[place{lane, w}] = &messages.Notice{At: lane.At(w)}
		}
		return notices[place{lane, w}]
	}
	tell := func(w topology.Window, junctions []string) {
		for _, junction := range junctions {
			n := notice(layout.LaneOfJunction(topology.Endpoint(junction), r.env.Shards), w)
			n.Junctions = append(n.Junctions, junction)
		}
	}
	for w, junctions := range result.junctions {
		tell(w, junctions)
	}
	for _, w := range result.outward {
		tell(w, r.manifest.Gateways)
	}
	for _, w := range result.paired {
		flows, err := catalog.Manifest(ctx, r.env.Store, calls.Network)
		if err != nil {
			return nil, err
		}
		if len(flows.Within(w.Period().Horizon())) == 0 {
			continue
		}
		for _, lane := range r.env.Lanes(layout.Intermediaries) {
			notice(lane, w).Whole = true
		}
	}
	return slices.AppendSeq(result.forwarded, maps.Values(notices)), nil
}
