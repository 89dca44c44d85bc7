// Package counters counts calls from a set of samples. The result depends only on that set: not on the order in which
// samples come, nor on how often. It has no I/O, clock or goroutine.
package counters

import (
	"errors"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// Lookback is how many windows before its own a sample's predecessor may lie. A longer gap needs a bridge.
const Lookback = 3

var errDamaged = errors.New("a block of samples is damaged")

// SeriesStore holds the samples of some windows of one shard.
type SeriesStore struct {
	// whole says that the store holds all the samples that there will be.
	whole    bool
	families map[uint64]*family
	targets  map[uint64]*target
	pages    map[topology.Window]*page
	// counted lists the windows of a whole store whose calls may have been published. Only they can be out of date.
	counted []topology.Window
	// summaries holds what is known of the samples that have expired.
	summaries map[topology.Period]*Summary
	roster    roster
	// latest is the last window in the roster, which spares live traffic the search for later ones.
	latest topology.Window
	// visits numbers the walks over an edge's families, and the calls of Add.
	visits uint64
	// candidates is kept between counts for its memory.
	candidates []member
}

// page is one window.
type page struct {
	edges map[calls.Key]*edge
	// edgeOf holds the families that have samples here.
	edgeOf  map[*family]*edge
	targets map[*target]bool
	// byTarget holds the cumulative families under their own targets.
	byTarget map[uint64][]member
	// sighted holds those targets and their processes, and unlisted the ones that the roster may lack.
	sighted  map[uint64]bool
	unlisted []uint64
	bridges  map[*family]*bridge
	// samples counts those that were added, with their repeats.
	samples int
	// lastScrape is the time of the latest sample.
	lastScrape int64
}

// edge is the families that add up to one key in one window.
type edge struct {
	key     calls.Key
	members []member
	// result is nil when it must be counted again.
	result *result
	// changed is the last call of Add that gave it a sample.
	changed uint64
}

// New returns an empty store. A whole store is for a run over files: it bridges any gap, and a target that was scraped
// only once gives its totals.
func New(whole bool) *SeriesStore {
	return &SeriesStore{
		whole: whole, families: map[uint64]*family{}, targets: map[uint64]*target{},
		pages: map[topology.Window]*page{}, summaries: map[topology.Period]*Summary{}, roster: roster{},
	}
}

// Bytes is about what the store holds in memory.
func (store *SeriesStore) Bytes() int {
	bytes := 512 * len(store.families)
	for _, p := range store.pages {
		bytes += 160*len(p.edgeOf) + 24*p.samples
	}
	return bytes
}

// Latest is the time of a window's latest sample, in Unix seconds. An idle counter reports too.
func (store *SeriesStore) Latest(w topology.Window) int64 {
	if store.pages[w] == nil {
		return 0
	}
	return store.pages[w].lastScrape / int64(time.Second)
}

// Reach is the windows that a sample in this one can affect, and those that their counts rest on.
func (store *SeriesStore) Reach(w topology.Window) topology.Range {
	if store.whole {
		return topology.Range{To: topology.LastWindow + 1}
	}
	return topology.Range{From: max(w, Lookback) - Lookback, To: w + Lookback + 1}
}

// Add takes blocks of one window. What was new in them is appended to fresh, if that is given, in a form that Add
// reads after the window's earlier blocks: it describes only the families that the window lacked.
func (store *SeriesStore) Add(w topology.Window, fresh *messages.Samples, blocks ...*messages.Samples) error {
	if store.pages[w] == nil {
		store.pages[w] = &page{
			edges: map[calls.Key]*edge{}, edgeOf: map[*family]*edge{}, targets: map[*target]bool{},
			byTarget: map[uint64][]member{}, sighted: map[uint64]bool{}, bridges: map[*family]*bridge{},
		}
	}
	if fresh == nil {
		store.noteCounted(w) // it comes from the store
	} else {
		reserve(fresh, blocks)
		store.outdateBridges(w)
	}
	store.visits++
	entry := &entry{SeriesStore: store, page: store.pages[w], window: w, fresh: fresh}
	for _, block := range blocks {
		if !sound(block) {
			return errDamaged
		}
		entry.samples += len(block.Times)
		if err := entry.add(block); err != nil {
			return err
		}
	}
	return nil
}

// reserve makes room for all of the blocks, since nearly all that comes is new.
func reserve(fresh *messages.Samples, blocks []*messages.Samples) {
	var families, n int
	for _, block := range blocks {
		families += len(block.Ids)
		n += len(block.Times)
	}
	fresh.Ids = slices.Grow(fresh.Ids, families)
	fresh.Families = slices.Grow(fresh.Families, families)
	fresh.Family = slices.Grow(fresh.Family, n)
	fresh.Bounds = slices.Grow(fresh.Bounds, n)
	fresh.Times = slices.Grow(fresh.Times, n)
	fresh.Values = slices.Grow(fresh.Values, n)
}

func sound(block *messages.Samples) bool {
	n := len(block.Family)
	return len(block.Bounds) == n && len(block.Times) == n && len(block.Values) == n && len(block.Targets) == len(block.Scraped) &&
		len(block.Ids) == len(block.Families) && (n == 0 || int(slices.Max(block.Family)) < len(block.Families))
}

func (store *SeriesStore) target(id uint64) *target {
	if store.targets[id] == nil {
		store.targets[id] = &target{id: id}
	}
	return store.targets[id]
}

// Forget drops a window, and the series that have no other.
func (store *SeriesStore) Forget(w topology.Window) {
	p := store.pages[w]
	if p == nil {
		return
	}
	delete(store.pages, w)
	for f := range p.edgeOf {
		f.page = nil
		f.edge = nil
		f.forget(w)
		if len(f.lanes) == 0 {
			delete(store.families, f.id)
		}
	}
	for t := range p.targets {
		if t.scrapes = slices.DeleteFunc(t.scrapes, func(at int64) bool { return ipc.WindowOf(at) == w }); len(t.scrapes) == 0 {
			delete(store.targets, t.id)
		}
	}
}
