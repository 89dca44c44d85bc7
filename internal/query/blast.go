package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// maxPathNames ends a page early, because the paths of a long chain grow with the square of its length.
const maxPathNames = 1 << 20

// BlastRadius returns what depends on a node, to a depth or, with 0, to the end.
// The scope's filter picks among the affected nodes, and cuts no path.
func (e *Engine) BlastRadius(ctx context.Context, scope Scope, id string, depth int) (*servicemap.BlastRadius, error) {
	q, start, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	q.peersAt = new(q.At.UnixMilli())
	ofIntermediaries := q.View
	if start.Kind().Intermediary() && q.View == topology.Resolved { // whoever sends it traffic needs it
		ofIntermediaries |= topology.Physical
	}
	q.failed = map[[2]string]*servicemap.FailedCalls{}
	walk, err := q.recordWalk(start, depth, q.neighbours(topology.In, ofIntermediaries))
	if err != nil {
		return nil, err
	}
	steps := walk.steps
	hits, err := q.affected(steps)
	if err != nil {
		return nil, err
	}
	radius := &servicemap.BlastRadius{Range: q.timeRange(), Service: id, Depth: depth, Total: len(hits)}
	hits.markDependence(radius, q.dependences(walk))
	hits.mark(radius, q.onlyAsync(walk, depth), q.upstream(id))
	hits.summarise(radius, steps, q.GroupBy)
	var next string
	radius.Affected, next = hits.page(q.Page, steps)
	radius.Status = q.status(next)
	return radius, nil
}

// hit is an affected node, and its step in the walk.
type hit struct {
	subject
	step          int
	async, traced bool
	dependence    dependence
	tiers, owners []string
}

type hits []hit

// affected does without inquiry.learn, whose map would cost as much as the asking.
func (q *inquiry) affected(steps traverse.Steps) (hits, error) {
	request := &messages.GetProperties{At: q.At.UnixMilli()}
	unasked := func(step *traverse.Step) bool {
		return (step.Properties == nil || q.describedAs(step.ID()) != step.ID()) && !step.Node.Kind().Unnamed()
	}
	all := make(hits, 0, len(steps))
	calls := make([]cluster.Call, 0, len(steps))
	for i := 1; i < len(steps); i++ {
		if step := &steps[i]; !step.Superseded {
			all = append(all, hit{subject: subject{step.Node, step.Properties}, step: i})
			if unasked(step) {
				calls = append(calls, cluster.Call{Identity: q.describedAs(step.ID()), Message: request})
			}
		}
	}
	replies, err := ask[*messages.Properties](q, calls)
	if err != nil {
		return nil, err
	}
	for i := range all {
		h := &all[i]
		if unasked(&steps[h.step]) {
			h.properties = replies[0]
			replies = replies[1:]
		}
		h.properties = q.withReported(steps[h.step].ID(), h.properties)
		if len(q.Filter) > 0 {
			q.keep(h.subject)
		}
		h.tiers, h.owners = h.property("tier"), h.property("owner")
	}
	return slices.DeleteFunc(all, func(h hit) bool { return !h.meetsAll(q.Filter) }), nil
}

// mark notes the nodes that do not wait for the service, and those whose requests were traced to it.
func (all hits) mark(radius *servicemap.BlastRadius, async, traced map[string]bool) {
	if traced != nil {
		radius.Traced = new(0)
	} else if async == nil {
		return
	}
	for i := range all {
		h := &all[i]
		if h.async = async[h.endpoint.Node()]; h.async {
			radius.Async++
		}
		if h.traced = traced[h.endpoint.Node()]; h.traced {
			*radius.Traced++
		}
	}
}

func (all hits) markDependence(radius *servicemap.BlastRadius, judged map[string]dependence) {
	if len(judged) == 0 {
		return
	}
	for i := range all {
		h := &all[i]
		h.dependence = judged[h.endpoint.Node()]
		switch h.dependence.verdict {
		case servicemap.Hard:
			radius.Hard++
		case servicemap.Survived:
			radius.Survived++
		case servicemap.UnknownDependence:
		}
	}
}

func (all hits) summarise(radius *servicemap.BlastRadius, steps traverse.Steps, groupBy string) {
	distance := []string{""}
	radius.ByDistance = all.tally(steps, func(h *hit) []string {
		distance[0] = strconv.Itoa(int(steps[h.step].Distance))
		return distance
	})
	for _, tally := range radius.ByDistance {
		radius.Possible += tally.Possible
	}
	radius.ByTier = all.tally(steps, func(h *hit) []string { return h.tiers })
	slices.SortStableFunc(radius.ByTier, func(a, b servicemap.Tally) int {
		return cmp.Compare(servicemap.TierOf(a.Value), servicemap.TierOf(b.Value))
	})
	largestFirst := func(a, b servicemap.Tally) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Value, b.Value))
	}
	radius.ByOwner = all.tally(steps, func(h *hit) []string { return h.owners })
	slices.SortFunc(radius.ByOwner, largestFirst)
	if groupBy != "" {
		radius.ByGroup = all.tally(steps, func(h *hit) []string { return h.values(groupBy) })
		slices.SortFunc(radius.ByGroup, largestFirst)
	}
}

// tally counts a node under each of its values, since every owner must be told. Tallies are in order of appearance.
func (all hits) tally(steps traverse.Steps, valuesOf func(*hit) []string) []servicemap.Tally {
	tallies := []servicemap.Tally{}
	places := map[string]int{}
	none := []string{""}
	room := maxPathNames
	for i := range all {
		values := valuesOf(&all[i])
		step := &steps[all[i].step]
		if len(values) == 0 {
			values = none
		}
		for _, value := range values {
			place, found := places[value]
			if !found {
				place = len(tallies)
				places[value] = len(tallies)
				tallies = append(tallies, servicemap.Tally{Value: value, Path: []string{}})
			}
			tally := &tallies[place]
			if room > 0 && (!found || !step.Possible && tally.Possible == tally.Total) {
				tally.Path = steps.AppendPath(tally.Path[:0], all[i].step)
				room -= len(tally.Path)
			}
			tally.Total++
			if step.Possible {
				tally.Possible++
			}
		}
	}
	return tallies
}

func (all hits) page(page Page, steps traverse.Steps) ([]servicemap.Affected, string) {
	key := func(h *hit) Key { return Key{Rank: uint64(steps[h.step].Distance), First: steps[h.step].ID()} }
	shown, next := cut(page, all, key)
	names := 0
	for i := range shown {
		if names += int(steps[shown[i].step].Distance) + 1; names > maxPathNames && page.Limit > 0 && i+1 < len(shown) {
			shown, next = shown[:i+1], page.Token(key(&shown[i]))
			break
		}
	}
	affected := make([]servicemap.Affected, len(shown))
	paths := make([]string, 0, names)
	for i, h := range shown {
		step := &steps[h.step]
		from := len(paths)
		paths = steps.AppendPath(paths, h.step)
		affected[i] = servicemap.Affected{
			ID: step.ID(), Kind: step.Node.Kind().String(), Distance: int(step.Distance), Possible: step.Possible, Async: h.async, Traced: h.traced,
			Dependence: cmp.Or(h.dependence.verdict, servicemap.UnknownDependence), Evidence: h.dependence.evidence,
			Tiers: orEmpty(h.tiers), Owners: orEmpty(h.owners), Path: slices.Clip(paths[from:]),
		}
	}
	return affected, next
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
