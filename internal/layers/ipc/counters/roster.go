package counters

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// roster holds the windows in which each target and each process gave samples. It tells a target that has come back
// from a new one, and which window to read for it, without the samples themselves.
type roster map[topology.Period]map[uint64]attendance

// attendance has a bit for each window of a period.
type attendance [(topology.WindowsPerPeriod + 7) / 8]byte

func bitOf(w topology.Window) (index int, mask byte) {
	n := w % topology.WindowsPerPeriod
	return int(n / 8), 1 << (n % 8)
}

// add reports whether the sighting was new.
func (r roster) add(id uint64, w topology.Window) bool {
	if r[w.Period()] == nil {
		r[w.Period()] = map[uint64]attendance{}
	}
	seen := r[w.Period()][id]
	index, mask := bitOf(w)
	known := seen[index]&mask != 0
	seen[index] |= mask
	r[w.Period()][id] = seen
	return !known
}

// nearest returns the window nearest to w, in the direction of step and within LongestGap, that has a sighting.
func (r roster) nearest(id uint64, w topology.Window, step int) (topology.Window, bool) {
	seen := r[w.Period()][id]
	for range LongestGap {
		if w == 0 && step < 0 {
			break
		}
		left := w.Period()
		w = topology.Window(int(w) + step)
		if w.Period() != left {
			seen = r[w.Period()][id]
		}
		if index, mask := bitOf(w); seen[index]&mask != 0 {
			return w, true
		}
	}
	return 0, false
}

func (r roster) before(id uint64, w topology.Window) (topology.Window, bool) {
	return r.nearest(id, w, -1)
}

func (r roster) after(id uint64, w topology.Window) (topology.Window, bool) {
	return r.nearest(id, w, 1)
}

// processesOf returns an id for each name that a family's process may also have by another way. Zero means none.
func processesOf(f *messages.Family) (ids [3]uint64) {
	p := f.Provenance
	names := [3]uint64{uint64(p.GetHost())<<32 | uint64(p.GetPort()), uint64(p.GetPod()), uint64(p.GetName())}
	reporter := xxh3.HashStringSeed(f.Reporter, xxh3.HashString(ipc.Application(f)))
	if names == ids {
		return [3]uint64{reporter}
	}
	for i, name := range names {
		if name != 0 {
			ids[i] = topology.Mix(reporter, name)
		}
	}
	return ids
}

// sight notes a family that is new to the window.
func (p *page) sight(f member) {
	p.byTarget[f.own] = append(p.byTarget[f.own], f)
	processes := processesOf(f.Family)
	for _, id := range [...]uint64{f.own, processes[0], processes[1], processes[2]} {
		if id != 0 && !p.sighted[id] {
			p.sighted[id] = true
			p.unlisted = append(p.unlisted, id)
		}
	}
}

// NewSightings enters a window's targets and processes in the roster, and returns those that it lacked, to be stored.
func (store *SeriesStore) NewSightings(w topology.Window) *messages.Sightings {
	p := store.pages[w]
	ids := slices.DeleteFunc(p.unlisted, func(id uint64) bool { return !store.roster.add(id, w) })
	p.unlisted = nil
	store.latest = max(store.latest, w)
	return &messages.Sightings{Window: uint32(w), Ids: ids}
}

// AddSightings takes stored ones. The store needs all within a window's Horizon before that is added to or counted.
func (store *SeriesStore) AddSightings(stored *messages.Sightings) {
	store.latest = max(store.latest, topology.Window(stored.Window))
	for _, id := range stored.Ids {
		store.roster.add(id, topology.Window(stored.Window))
	}
}

// ForgetSightings drops those of a period.
func (store *SeriesStore) ForgetSightings(p topology.Period) { delete(store.roster, p) }
