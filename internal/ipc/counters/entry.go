package counters

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/ipc"
	"github.com/svcmap/svcmap/messages"
)

// entry is one call of Add.
type entry struct {
	*Book
	*page
	fresh  *messages.Samples
	listed map[*family]uint32
}

// member is a family of the block being added.
type member struct {
	*family
	edge *edge
	// index is the family's place in the fresh samples, or -1.
	index int
	// noted is the time last noted as a scrape.
	noted int64
}

func (e *entry) add(block *messages.Samples) {
	members := make([]member, len(block.Families))
	for i, described := range block.Families {
		members[i] = e.join(described)
	}
	for i, index := range block.Family {
		e.addSample(&members[index], block.Bounds[i], point{block.Times[i], uint64(math.Round(block.Values[i]))})
	}
	for i, id := range block.Targets {
		if e.note(e.target(id), block.Scraped[i]) && e.fresh != nil {
			e.fresh.Targets, e.fresh.Scraped = append(e.fresh.Targets, id), append(e.fresh.Scraped, block.Scraped[i])
		}
	}
}

func (e *entry) join(described *messages.Family) member {
	f := e.families[described.Id]
	if f == nil {
		// What a target's own series say of its scrapes is kept by application, so that sharding cannot change it.
		f = &family{Family: described, own: xxh3.HashStringSeed(ipc.Application(described), described.Target)}
		e.families[described.Id] = f
	}
	if e.edgeOf[f] == nil {
		key := keyOf(f.Family)
		if e.edges[key] == nil {
			e.edges[key] = &edge{}
		}
		e.edgeOf[f], e.edges[key].families = e.edges[key], append(e.edges[key].families, f)
		e.list(f, f.Family)
	}
	return member{family: f, edge: e.edgeOf[f], index: -1, noted: -1}
}

func (e *entry) list(f *family, described *messages.Family) int {
	if _, listed := e.listed[f]; !listed && e.fresh != nil {
		e.listed[f], e.fresh.Families = uint32(len(e.fresh.Families)), append(e.fresh.Families, described)
	}
	return int(e.listed[f])
}

func (e *entry) addSample(m *member, bound float64, p point) {
	l := m.lane(bound)
	i, changed := l.insert(p)
	if !changed {
		return
	}
	if m.edge.stats = nil; i+1 < len(l.points) {
		e.pages[ipc.WindowOf(l.points[i+1].at)].edgeOf[m.family].stats = nil
	}
	if m.noted != p.at && !m.Delta {
		m.noted = p.at
		e.note(e.target(m.own), p.at)
	}
	if e.whole && len(l.points) > 1 {
		e.target(m.own).repeated = true
	}
	if e.fresh != nil {
		if m.index < 0 {
			m.index = e.list(m.family, &messages.Family{Id: m.Id})
		}
		ipc.Append(e.fresh, uint32(m.index), bound, p.at, float64(p.value))
	}
}

func (e *entry) note(t *target, at int64) bool {
	i, known := slices.BinarySearch(t.scrapes, at)
	if !known {
		t.scrapes, e.page.targets[t] = slices.Insert(t.scrapes, i, at), true
	}
	return !known
}
