package intermediary

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// outdated lists the windows to resolve, in order.
func (j *job) outdated(replanned bool) (windows []topology.Window) {
	if replanned {
		clear(j.checkpoints.read)
		windows = resolve.ActiveWindows(j.period, j.junctions)
	}
	// A window whose hops were all renamed is not active, but its edges must be retracted.
	for _, number := range j.Windows {
		changed := topology.Window(number)
		for w := range changed.Near().Within(j.period.Range()).Windows() {
			if j.lastRead(w).Contains(changed) {
				windows = append(windows, w)
			}
		}
	}
	slices.Sort(windows)
	return slices.Compact(windows)
}

// lastRead returns the windows on whose hops a window's stored edges may rest.
func (j *job) lastRead(w topology.Window) topology.Range {
	if read, known := j.checkpoints.read[w]; known {
		return read
	}
	return w.Near()
}

// resolve first fetches only the hops that the windows needed last time.
func (j *job) resolve(ctx context.Context, windows []topology.Window) error {
	var span topology.Range
	for _, w := range windows {
		span = span.Union(j.lastRead(w))
	}
	informants := j.plan.Informants()
	hops, err := j.fetch(ctx, span, informants)
	if err != nil {
		return err
	}
	sent := map[string][][]byte{}
	for _, name := range j.names {
		if sent[name], err = j.lastSent(ctx, name, windows); err != nil {
			return err
		}
	}
	for n, w := range windows {
		edges, read := j.plan.Resolve(w, hops)
		if !span.Covers(read) {
			span = windows[0].Near().Union(windows[len(windows)-1].Near())
			if hops, err = j.fetch(ctx, span, informants); err != nil {
				return err
			}
			edges, read = j.plan.Resolve(w, hops)
		}
		j.checkpoints.read[w] = read
		for name, flows := range edges {
			if err := j.publish(ctx, name, w, flows, sent[name][n]); err != nil {
				return err
			}
		}
	}
	return nil
}

// lastSent gives a window that is compacted all whom the intermediary told in its period.
func (j *job) lastSent(ctx context.Context, name string, windows []topology.Window) ([][]byte, error) {
	at := []layout.Location{layout.Told(name, windows[0].Period())}
	for _, w := range windows {
		at = append(at, layout.Sent(name, w))
	}
	values, err := j.checkpoints.get(ctx, j.env.Store, at...)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		if value == nil {
			values[i] = values[0]
		}
	}
	return values[1:], nil
}

func (j *job) publish(ctx context.Context, name string, w topology.Window, flows []topology.Flow, sent []byte) error {
	origin, err := publish.ReadStored(publish.Origin{Window: w, Name: "i" + name}, j.Turn, layout.Sent(name, w), sent)
	if err != nil {
		return err
	}
	j.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(flows)))
	err = origin.Replace(publish.FlowSheets(flows), 0, func(output *messages.Output) error { return j.write(ctx, output) })
	if origin.Changed() {
		j.changed = append(j.changed, uint32(w))
	}
	return err
}

func (j *job) fetch(ctx context.Context, span topology.Range, informants []string) (*resolve.Hops, error) {
	var calls []cluster.Call
	ask := func(nodes []string, side topology.Side, view topology.View) {
		request := &messages.GetSeries{Selection: entity.Select(span, side, view), Spreads: true}
		calls = append(calls, actors.Each(nodes, request)...)
	}
	ask(j.names, topology.Out, 1<<topology.Hop)
	ask(j.names, topology.In, 1<<topology.Hop)
	ask(informants, topology.Out, topology.Physical|1<<topology.Passing)
	replies, err := actors.AskAll[*messages.Series](ctx, j.env, entity.Name, calls)
	hops := resolve.NewHops()
	for i, series := range replies {
		side := topology.Side(calls[i].Message.(*messages.GetSeries).Selection.Side)
		for n, w := range series.Windows {
			hops.Set(calls[i].Identity, side, topology.Window(w), topology.AppendFlows(nil, series.Links[n], side))
		}
	}
	return hops, err
}
