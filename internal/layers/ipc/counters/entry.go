package counters

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// entry is one call of Add.
type entry struct {
	*SeriesStore
	*page
	window topology.Window
	fresh  *messages.Samples
	// noted is the last scrape noted, which the next sample mostly shares.
	noted struct {
		target uint64
		at     int64
	}
}

func (e *entry) add(block *messages.Samples) (err error) {
	// The families are looked up together, so that their cache misses overlap.
	members := make([]*family, len(block.Ids))
	for i, id := range block.Ids {
		members[i] = e.families[id]
	}
	for i, f := range members {
		if f == nil || f.page != e.page {
			if members[i], err = e.join(block.Ids[i], block.Families[i]); err != nil {
				return err
			}
		}
	}
	for i, index := range block.Family {
		e.addSample(members[index], block.Bounds[i], point{block.Times[i], uint64(math.Round(block.Values[i]))})
	}
	for i, id := range block.Targets {
		if e.note(id, block.Scraped[i]) && e.fresh != nil {
			e.fresh.Targets = append(e.fresh.Targets, id)
			e.fresh.Scraped = append(e.fresh.Scraped, block.Scraped[i])
		}
	}
	return nil
}

// join makes the page the family's current one.
func (e *entry) join(id uint64, encoded []byte) (*family, error) {
	f := e.families[id]
	if f != nil && e.edgeOf[f] != nil {
		f.page, f.edge = e.page, e.edgeOf[f]
		return f, nil
	}
	// Each window keeps the meaning that it first saw, so a changed mapping applies from the next one.
	described := &messages.Family{}
	if described.UnmarshalVT(encoded) != nil || described.Id != id || !ipc.IsNamed(described) {
		return nil, errDamaged
	}
	if f == nil {
		// What a target's own series say of its scrapes is kept by application, so that sharding cannot change it.
		f = &family{id: id, own: xxh3.HashStringSeed(ipc.Application(described), described.Target)}
		e.families[id] = f
	}
	if hash := xxh3.Hash(encoded); hash != f.hash {
		f.described = described
		f.hash = hash
	}
	key := keyOf(described)
	if e.edges[key] == nil {
		e.edges[key] = &edge{key: key}
	}
	f.page = e.page
	f.edge = e.edges[key]
	e.edgeOf[f] = f.edge
	f.edge.members = append(f.edge.members, member{family: f, Family: f.described})
	if !e.whole && !described.Delta {
		e.sight(member{family: f, Family: f.described})
	}
	e.list(id, encoded)
	return f, nil
}

func (e *entry) list(id uint64, encoded []byte) {
	if e.fresh != nil {
		e.fresh.Ids = append(e.fresh.Ids, id)
		e.fresh.Families = append(e.fresh.Families, encoded)
	}
}

func (e *entry) addSample(f *family, bound float64, p point) {
	l := f.lane(bound)
	i, changed := l.insert(p)
	if !changed {
		return
	}
	if f.edge.changed != e.visits {
		e.outdate(f.edge)
	}
	if i+1 < len(l.points) {
		e.pages[ipc.WindowOf(l.points[i+1].at)].edgeOf[f].result = nil
	}
	if e.noted.target != f.own || e.noted.at != p.at {
		e.noted.target = f.own
		e.noted.at = p.at
		e.note(f.own, p.at)
	}
	if e.whole && len(l.points) > 1 {
		e.target(f.own).repeated = true
	}
	if e.fresh != nil {
		if n := len(e.fresh.Ids); n == 0 || e.fresh.Ids[n-1] != f.id {
			e.list(f.id, nil)
		}
		ipc.Append(e.fresh, uint32(len(e.fresh.Ids)-1), bound, p.at, float64(p.value))
	}
}

// outdate has an edge counted again, in the next windows too: there its samples help to tell which series are copies.
func (e *entry) outdate(changed *edge) {
	changed.changed = e.visits
	changed.result = nil
	for w := e.window + 1; w <= e.window+Lookback; w++ {
		if later := e.pages[w]; later != nil && later.edges[changed.key] != nil {
			later.edges[changed.key].result = nil
		}
	}
}

// note reports whether the scrape was new.
func (e *entry) note(id uint64, at int64) bool {
	e.lastScrape = max(e.lastScrape, at)
	t := e.target(id)
	i, known := slices.BinarySearch(t.scrapes, at)
	if !known {
		t.scrapes, e.page.targets[t] = slices.Insert(t.scrapes, i, at), true
	}
	return !known
}
