package query

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/messages"
)

// callers lists the nodes that may have called others in the range, sorted.
func (q *inquiry) callers() ([]string, error) {
	kinds, err := q.someNodes(func(listing catalog.Listing) iter.Seq[string] { return slices.Values(listing.Callers) })
	return slices.Sorted(maps.Keys(kinds)), err
}

// learn fetches the properties of the nodes whose properties the inquiry does not have yet.
func (q *inquiry) learn(nodes iter.Seq[topology.Endpoint]) error {
	if q.properties == nil {
		q.properties = map[string]*messages.Properties{}
	}
	request := &messages.GetProperties{At: q.At.UnixMilli()}
	var calls []cluster.Call
	var ids []string
	for node := range nodes {
		id := node.Node()
		if _, known := q.properties[id]; !known && !node.Kind().Unnamed() {
			q.properties[id] = nil
			ids = append(ids, id)
			calls = append(calls, cluster.Call{Identity: q.describedAs(id), Message: request})
		}
	}
	replies, err := ask[*messages.Properties](q, calls)
	for i, reply := range replies {
		q.properties[ids[i]] = q.withReported(ids[i], reply)
	}
	if err != nil {
		return err
	}
	return q.dateVersions(ids)
}

// subject pairs an endpoint with the properties that have been learned.
func (q *inquiry) subject(endpoint topology.Endpoint) subject {
	return subject{endpoint, q.properties[endpoint.Node()]}
}

func (s subject) node() servicemap.Node {
	return servicemap.Node{ID: s.endpoint.Name(), Kind: s.endpoint.Kind().String(), Properties: properties.Show(s.properties)}
}

func endpointOf(id string, kind topology.Kind) topology.Endpoint {
	return topology.NewEndpoint(kind, id, "", "")
}

func endpointsOf(kinds map[string]topology.Kind) iter.Seq[topology.Endpoint] {
	return func(yield func(topology.Endpoint) bool) {
		for id, kind := range kinds {
			if !yield(endpointOf(id, kind)) {
				return
			}
		}
	}
}

// unknownProperties warns of a name that is probably mistyped.
func (q *inquiry) unknownProperties() (notes []string) {
	for _, name := range slices.Compact(q.propertiesUsed()) {
		if name != "" && len(q.properties) > 0 && !q.anyHas(name) {
			notes = append(notes, fmt.Sprintf("No node here has the property %q.", name))
		}
	}
	return notes
}

func (q *inquiry) anyHas(property string) bool {
	for id, held := range q.properties {
		if (subject{endpointOf(id, topology.Service), held}).values(property) != nil {
			return true
		}
	}
	// Records may carry these for nodes that no inventory describes.
	return property == "zone" || property == "network"
}
