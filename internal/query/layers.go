package query

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/catalog"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// ParseLayers reads a list of names.
func ParseLayers(list string) (layers []calls.Layer, err error) {
	names := []string{calls.Network.String(), calls.IPC.String(), calls.Trace.String()}
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("layers: %q is not one of %s", name, strings.Join(names, ", "))
		}
		layers = append(layers, calls.Layer(i))
	}
	return layers, nil
}

// layer is what an inquiry knows of one.
type layer struct {
	// live is set if it is shown, has data near the range, and its catalog could be read.
	live, failed bool
	counters     map[topology.Window]map[string]uint64
}

// openLayers reads the catalogs. It fails only if no layer that is shown is left to answer.
func (q *inquiry) openLayers(cache *namesCache) error {
	var failures [calls.Layers]error
	var group sync.WaitGroup
	for _, l := range calls.CallLayers() {
		group.Go(func() { q.layers[l].counters, failures[l] = catalog.Counters(q.ctx, q.env.Store, l, q.Span) })
	}
	q.coverage, failures[calls.Network] = catalog.Coverage(q.ctx, q.env.Store, q.Span)
	group.Wait()
	if q.names = (&calls.Names{}); len(q.layers[calls.IPC].counters)+len(q.layers[calls.Trace].counters) > 0 {
		q.names = cache.get(q, &failures)
	}
	for l := range calls.Layer(calls.Layers) {
		q.layers[l].live = q.shows(l) && failures[l] == nil && (l == calls.Network && len(q.coverage) > 0 || q.names.Has(l))
	}
	for l, err := range failures {
		if err != nil && q.shows(calls.Layer(l)) && !q.doWithout(calls.Layer(l), err) {
			return err
		}
	}
	q.coverage = q.coverage.withLayers(&q.layers)
	return nil
}

// doWithout marks the answer as partial, if another layer can still give one.
func (q *inquiry) doWithout(failed calls.Layer, err error) bool {
	others := q.layers
	others[failed].live = false
	if q.strict || q.ctx.Err() != nil || !slices.ContainsFunc(others[:], func(l layer) bool { return l.live }) {
		return false
	}
	if !q.layers[failed].failed {
		q.layers[failed].failed = true
		q.incomplete(fmt.Sprintf("the %s layer failed: %v", failed, err))
	}
	return true
}

func (q *inquiry) failedLayers() (names []string) {
	for l := range calls.Layer(calls.Layers) {
		if q.layers[l].failed {
			names = append(names, l.String())
		}
	}
	return names
}

// selection picks links of the network layer, or nothing if that is not read.
func (q *inquiry) selection(side topology.Side, view topology.View) *messages.Selection {
	if network := &q.layers[calls.Network]; !q.shows(calls.Network) || network.failed && !network.live {
		return &messages.Selection{}
	}
	return entity.Select(q.Span, side, view)
}

// nodes returns those that may have had traffic in the range, in the layers that are shown.
func (q *inquiry) nodes() (kinds map[string]topology.Kind, err error) {
	if kinds = map[string]topology.Kind{}; q.layers[calls.Network].live {
		if kinds, err = catalog.Nodes(q.ctx, q.env.Store, q.Span); err != nil && q.doWithout(calls.Network, err) {
			err = nil
		}
	}
	for _, l := range calls.CallLayers() {
		if q.layers[l].live {
			q.names.AddNodes(l, kinds)
		}
	}
	return kinds, err
}

// namesCache keeps the names last matched, which take longer than most questions.
type namesCache struct {
	mutex sync.Mutex
	key   namesKey
	names *calls.Names
}

type namesKey struct {
	round       uint64
	first, last topology.Period
	inventory   *inventory.Inventory
}

// get matches the names of all the layers, shown or not, so that a node has one id whichever are asked for.
func (c *namesCache) get(q *inquiry, failures *[calls.Layers]error) *calls.Names {
	span := q.Span
	if q.namedWith.From < q.namedWith.To {
		span = topology.Span{From: min(span.From, q.namedWith.From), To: max(span.To, q.namedWith.To)}
	}
	key := namesKey{q.progress.Round, span.From.Period(), (span.To - 1).Period(), q.env.Directory.Inventory()}
	c.mutex.Lock()
	cached, names := c.key == key, c.names
	c.mutex.Unlock()
	if cached {
		return names
	}
	var seen [calls.Layers]map[string]topology.Kind
	whole := true
	for l := range seen {
		var err error
		if seen[l], err = catalog.NodesOf(q.ctx, q.env.Store, calls.Layer(l), span); err != nil {
			failures[l], whole = err, false
		}
	}
	if names = calls.NewNames(key.inventory, seen); whole {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.key, c.names = key, names
	}
	return names
}
