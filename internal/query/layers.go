package query

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/storage/catalog"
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
	manifest     *rollup.Manifest
	// heard holds its windows with data, in the periods that the range touches.
	heard rollup.Runs
}

// openLayers reads the manifests. It fails only if no layer that is shown is left to answer.
func (q *inquiry) openLayers() error {
	var failures [calls.Layers]error
	var group sync.WaitGroup
	for l := range calls.Layer(calls.Layers) {
		group.Go(func() { q.layers[l].manifest, failures[l] = catalog.Manifest(q.ctx, q.env.Store, l) })
	}
	group.Wait()
	q.widen()
	q.noteHeard()
	q.names = (&names.Names{})
	if q.needsMatching() {
		q.names = q.matchNames(&failures, nil)
	}
	for l := range calls.Layer(calls.Layers) {
		q.layers[l].live = q.shows(l) && failures[l] == nil && (l == calls.Network && len(q.layers[l].heard) > 0 || l != calls.Network && q.names.Has(l))
	}
	untraced, err := q.untracedRoutes()
	if err != nil {
		return err
	}
	if len(untraced) > 0 {
		q.names = q.matchNames(&failures, untraced)
	}
	for l, err := range failures {
		if err != nil && q.shows(calls.Layer(l)) && !q.doWithout(calls.Layer(l), err) {
			return err
		}
	}
	q.coverage = coverageOf(&q.layers, q.Span)
	return nil
}

func (q *inquiry) noteHeard() {
	for l := range q.layers {
		q.layers[l].heard = q.layers[l].manifest.Heard[rollup.AnyFeed].Within(rollup.Periods(q.Span))
	}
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
