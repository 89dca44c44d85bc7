package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/messages"
)

// describedAs returns the id whose properties a node has. One in another environment has its service's, or a row of its own.
func (q *inquiry) describedAs(id string) string {
	if base := q.names.Base(id); base != id && q.env.Directory.Inventory().Service(id) == nil {
		return base
	}
	return id
}

// withReported adds what a node's telemetry says of it, where the inventory says nothing.
func (q *inquiry) withReported(id string, declared *messages.Properties) *messages.Properties {
	reported := q.names.Properties(id)
	if len(reported) == 0 {
		return declared
	}
	added := properties.From(reported)
	added.List = slices.DeleteFunc(added.List, func(p *messages.Property) bool {
		inherited := p.Name == names.Environment && q.describedAs(id) != id
		return properties.Values(declared, p.Name) != nil && !inherited
	})
	return properties.Apply(declared, added)
}

// presence holds, by id and version, when services have sent telemetry of their own.
type presence map[string]map[string]*calls.Stats

// readPresence asks for those of the range.
func (q *inquiry) readPresence(ids []string) (presence, error) {
	var byLayer [calls.Layers][]*messages.Calls
	err := q.together(nil, func(q *inquiry, l calls.Layer) error {
		request := &messages.GetCalls{Layer: uint32(l), Selection: q.sumOf(l, topology.In, 0)}
		return read(q, actors.Each(q.names.Stored(l, ids), request), func(blocks []*messages.Calls) error {
			byLayer[l] = append(byLayer[l], blocks...)
			return nil
		})
	})
	all := presence{}
	for _, block := range slices.Concat(byLayer[:]...) {
		for _, call := range block.GetList() {
			if key := calls.KeyOf(call); key.Side == calls.Present {
				all.at(q.names.ID(key.Caller.Name()), calls.ParseResource(key.Protocol).Version).AddCall(call, false)
			}
		}
	}
	return all, err
}

func (p presence) at(id, version string) *calls.Stats {
	if p[id] == nil {
		p[id] = map[string]*calls.Stats{}
	}
	if p[id][version] == nil {
		p[id][version] = &calls.Stats{}
	}
	return p[id][version]
}

// upgraded returns the services that have had several versions, in the range or near it.
func (q *inquiry) upgraded(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return len(q.names.Properties(id)[names.Version]) < 2 })
}

// dateVersions leaves each node with the versions that it ran at the time for which properties are read.
func (q *inquiry) dateVersions(ids []string) error {
	if ids = q.upgraded(ids); len(ids) == 0 {
		return nil
	}
	all, err := q.readPresence(ids)
	for id, versions := range all {
		running := runningAt(versions, uint32(max(q.At.Unix(), 0)))
		undeclared := slices.Equal(properties.Values(q.properties[id], names.Version), q.names.Properties(id)[names.Version])
		if len(running) > 0 && undeclared {
			q.properties[id] = properties.Apply(q.properties[id], properties.From(map[string][]string{names.Version: running}))
		}
	}
	return err
}

// quietSeconds is how long a version may be silent beside another, and still be taken to run.
const quietSeconds = 60

// runningAt returns the earliest versions for any time before them.
func runningAt(versions map[string]*calls.Stats, at uint32) (running []string) {
	var all calls.Seen
	delete(versions, "")
	for _, v := range versions {
		all = all.With(v.Seen)
	}
	at = min(max(at, all.First), all.Last)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		own := versions[name].Seen
		outlived := false
		for _, v := range versions {
			other := v.Seen
			replaced := other.First > own.First && other.First >= own.Last
			outlived = outlived || other.First <= at && (replaced || min(other.Last, at) > own.Last+quietSeconds)
		}
		if own.First <= at && !outlived {
			running = append(running, name)
		}
	}
	return running
}

// lone returns the services that sent telemetry in the range, and have no edge in the list.
func (l *edgeList) lone() ([]string, error) {
	q := l.q
	if q.View != topology.Resolved || q.GroupBy != "" || !q.hasCalls() {
		return nil, nil
	}
	candidates := slices.DeleteFunc(q.names.Reporting(), func(id string) bool {
		_, listed := l.kinds[id]
		return listed || id == ""
	})
	present, err := q.readPresence(candidates)
	if len(present) == 0 {
		return nil, err
	}
	kinds := map[string]topology.Kind{}
	for _, layer := range calls.CallLayers() {
		q.names.AddNodes(layer, kinds)
	}
	maps.DeleteFunc(kinds, func(id string, _ topology.Kind) bool { return present[id] == nil })
	if err == nil && q.needsProperties() {
		err = q.learn(endpointsOf(kinds))
	}
	var ids []string
	for node := range endpointsOf(kinds) {
		if q.lists(q.subject(node)) {
			ids = append(ids, l.node(node))
		}
	}
	return ids, err
}
