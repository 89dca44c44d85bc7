package calls

import (
	"cmp"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// MaxEndpoints is how many endpoints an edge names.
const MaxEndpoints = 32

// Endpoint is a route or a method, and the calls to it.
type Endpoint struct {
	Name string
	Counts
	Pulse Pulse
}

// Endpoints holds the shortest names, in order of length. Unlike the busiest, those are the same however the calls are
// batched, and their counts are exact. Names that are many because they hold an id tend to be the long ones.
type Endpoints []Endpoint

func (e *Endpoints) add(more Endpoint) {
	name := more.Name
	if len(name) > topology.MaxName {
		return
	}
	i, found := e.find(name)
	if !found {
		// Only a new name can be unsound, so most calls need no check.
		if sound := clean(name); sound != name {
			more.Name = sound
			e.add(more)
			return
		}
		if i == MaxEndpoints {
			return
		}
		*e = slices.Insert((*e)[:min(len(*e), MaxEndpoints-1)], i, Endpoint{Name: strings.Clone(name)})
	}
	(*e)[i].Add(more.Counts)
	(*e)[i].Pulse = (*e)[i].Pulse.Plus(more.Pulse)
}

func (e Endpoints) find(name string) (int, bool) {
	return slices.BinarySearchFunc(e, name, func(known Endpoint, name string) int {
		if len(known.Name) != len(name) {
			return cmp.Compare(len(known.Name), len(name))
		}
		return strings.Compare(known.Name, name)
	})
}
