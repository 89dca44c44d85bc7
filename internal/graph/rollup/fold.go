package rollup

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Blocks holds some of one node's stored blocks. A nil value, or none, means that there is no such block.
type Blocks map[Unit][]byte

// FoldNeeds lists the blocks that folding these sheets reads.
func FoldNeeds(uncompacted []Sheet) []Unit {
	needs := map[Unit]bool{}
	for sheets := range byPeriod(uncompacted) {
		unit := Windows.Unit(sheets[0].Window)
		for ; unit.Level < Months; unit = unit.parent() {
			for sibling := range unit.parent().children() {
				needs[sibling] = true
			}
		}
		needs[unit] = true
	}
	return slices.Collect(maps.Keys(needs))
}

func byPeriod(sheets []Sheet) func(func([]Sheet) bool) {
	return topology.Runs(sheets, func(a, b Sheet) bool { return a.Window.Period() == b.Window.Period() })
}

// Fold moves a node's uncompacted sheets, which are in order, into its five-minute blocks, and rolls those up again.
// An uncompacted sheet replaces the one in its place, and an empty one removes it. Fold returns the blocks that changed.
//
// They must be stored together, in the write that deletes the uncompacted sheets. Folding the same sheets again changes nothing.
func Fold(layer calls.Layer, stored Blocks, uncompacted []Sheet) (Blocks, error) {
	f := folding{layer: layer, stored: stored, changed: Blocks{}}
	for sheets := range byPeriod(uncompacted) {
		if err := f.replace(Windows.Unit(sheets[0].Window), sheets); err != nil {
			return nil, err
		}
	}
	for level := Windows; level < Months; level++ {
		parents := map[Unit]bool{}
		for unit := range f.changed {
			if unit.Level == level {
				parents[unit.parent()] = true
			}
		}
		for parent := range parents {
			if err := f.rollUp(parent); err != nil {
				return nil, err
			}
		}
	}
	return f.changed, nil
}

type folding struct {
	layer           calls.Layer
	stored, changed Blocks
}

func (f *folding) open(unit Unit) (block, error) {
	if stored, found := f.changed[unit]; found {
		return open(f.layer, stored)
	}
	return open(f.layer, f.stored[unit])
}

// replace keeps a block that has become empty. A block that is absent would pass for one that has expired.
func (f *folding) replace(unit Unit, uncompacted []Sheet) error {
	old, err := SheetsIn(f.layer, f.stored[unit], unit.Range())
	if err != nil {
		return err
	}
	sheets := slices.DeleteFunc(Overlay(old, uncompacted), func(s Sheet) bool { return len(s.Encoded) == 0 })
	f.changed[unit], err = pack(f.layer, sheets)
	return err
}

// Overlay returns both lists of sheets in order. Where they share a place, only the newer sheet is kept.
func Overlay(older, newer []Sheet) []Sheet {
	if len(newer) == 0 {
		return older
	}
	all := slices.Concat(newer, older)
	slices.SortStableFunc(all, func(a, b Sheet) int { return a.Compare(b.Place) })
	return slices.CompactFunc(all, func(a, b Sheet) bool { return a.Place == b.Place })
}

// rollUp sums a unit's children again. Children expire all at once, so if it had none, what it holds is from those that
// have expired, and is kept beside the new sum.
func (f *folding) rollUp(unit Unit) error {
	var children []block
	hadChildren := false
	for child := range unit.children() {
		opened, err := f.open(child)
		if err != nil {
			return err
		}
		children = append(children, opened)
		hadChildren = hadChildren || f.stored[child] != nil
	}
	old, err := f.open(unit)
	if err != nil {
		return err
	}
	var sheets []Sheet
	for w := unit.Start; w < unit.Range().To; w = unit.Level.Bucket(w).To {
		bucket := unit.Level.Bucket(w)
		sum, errSum := f.sum(children, func(p Place) bool { return bucket.Contains(p.Window) })
		if errSum != nil {
			return errSum
		}
		remains, err := f.sum([]block{old}, func(p Place) bool { return p.Window == w && (p.Origin == kept || !hadChildren) })
		if err != nil {
			return err
		}
		sheets = append(sheets, Sheet{Place{w, rolled}, sum}, Sheet{Place{w, kept}, remains})
	}
	f.changed[unit], err = pack(f.layer, slices.DeleteFunc(sheets, func(s Sheet) bool { return len(s.Encoded) == 0 }))
	return err
}

func (f *folding) sum(blocks []block, wanted func(Place) bool) ([]byte, error) {
	sum := newSum(f.layer, Sides{true, true})
	for _, block := range blocks {
		if err := block.addTo(sum, wanted); err != nil {
			return nil, err
		}
	}
	return sum.sheet()
}
