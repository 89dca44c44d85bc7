package aggregate

import (
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Change is the links of those nodes of a window whose sheets may have changed.
type Change struct {
	// Flows holds all the links of those nodes, and some of others.
	Flows []topology.Flow
	// Renamable lists those of them that a decision may have taken out of the window.
	Renamable []string
	// Outward is set if a link is new or gone that may explain a gateway's hops.
	Outward bool
	// nodes goes by NodeHash, and is nil for all.
	nodes map[uint64]struct{}
}

// Has reports whether Flows holds all the links of a node.
func (c *Change) Has(node topology.Endpoint) bool {
	if c.nodes == nil {
		return true
	}
	_, found := c.nodes[topology.NodeHash(node)]
	return found
}

// RowsOf returns the rows that have one of some nodes at an end, by their NodeHash.
type RowsOf = func(nodes []uint64) *messages.Sums

// Consult is given new evidence, and a way to more rows unless the evidence is the whole window.
type Consult = func(*messages.Sums, RowsOf) error

// derivation is the work on one Derive.
type derivation struct {
	*Totals
	window    topology.Window
	decisions *Decisions
	change    *Change
}

// Derive returns what has changed since it was last called, with the flows appended. It gives consult the evidence
// that is new, and that must bring the decisions up to date.
func (t *Totals) Derive(flows []topology.Flow, w topology.Window, decisions *Decisions, consult Consult) (*Change, error) {
	d := &derivation{Totals: t, window: w, decisions: decisions, change: &Change{}}
	defer t.changes.reset()
	d.noteSampled()
	var before []topology.Flow
	if !t.changes.whole {
		before = d.linksBefore()
	}
	sums := t.evidence()
	var rowsOf RowsOf
	if !t.changes.unheard {
		rowsOf = func(nodes []uint64) *messages.Sums { return t.sumsOf(t.indexed().rowsOf(slices.Values(nodes))).Sums }
	}
	if err := consult(sums, rowsOf); err != nil {
		return nil, err
	}
	if !t.changes.unheard {
		Recycle(sums)
		sums = d.selectRows(before)
	}
	if d.change.nodes == nil {
		d.change.Outward = true
		d.listRenamable()
	}
	d.change.Flows = d.links(flows, sums)
	return d.change, nil
}

// links recycles the sums.
func (d *derivation) links(flows []topology.Flow, sums *messages.Sums) []topology.Flow {
	defer Recycle(sums)
	Rename(sums, d.window, d.decisions)
	return Links(flows, sums, d.decisions)
}

// noteSampled marks the rows whose samples have grown, though their counts may not have.
func (d *derivation) noteSampled() {
	if len(d.changes.sampled) == 0 {
		return
	}
	index := d.indexed()
	for _, observation := range d.changes.sampled {
		if row := index.rowOf[observation]; row != 0 {
			d.changes.note(row-1, &d.Rows[row-1], evidenceChanged|endsChanged)
		}
	}
}

// linksBefore returns what the changed rows made by the old decisions.
func (d *derivation) linksBefore() []topology.Flow {
	encoder := NewSumsEncoder(d.Dictionary, len(d.changes.before))
	for i := range d.changes.before {
		encoder.Add(&d.changes.before[i], d.changes.before[i].Observation)
	}
	return d.links(nil, encoder.Sums)
}

// selectRows finds the nodes that the changes bear on, and returns their rows.
func (d *derivation) selectRows(before []topology.Flow) *messages.Sums {
	if d.changes.whole {
		return d.allSums()
	}
	index := d.indexed()
	if index.standsFor == nil {
		index.standsFor = map[uint64][]uint64{}
		d.eachEndpoint(func(e topology.Endpoint) { index.noteCandidates(e, d.candidates(e)) })
	}
	d.change.nodes = map[uint64]struct{}{}
	changed := d.changes.rowsWith(countsChanged | evidenceChanged)
	for _, place := range changed {
		d.touchRenamable(&d.Rows[place], d.changes.flags[place]&endsChanged != 0)
	}
	d.touchChanged(before, d.links(nil, d.sumsOf(changed).Sums))
	return d.sumsOf(index.rowsOf(maps.Keys(d.change.nodes))).Sums
}

func (d *derivation) candidates(e topology.Endpoint) []string {
	if e == "" || e.Kind() != topology.Address {
		return nil
	}
	return d.decisions.Candidates(e)
}

func (d *derivation) eachEndpoint(visit func(topology.Endpoint)) {
	for _, endpoint := range d.Endpoints.Values {
		visit(endpoint)
	}
	for i := range d.Observations.Values {
		visit(d.Observations.Values[i].Via)
	}
}

// listRenamable is for a derivation of all nodes.
func (d *derivation) listRenamable() {
	d.eachEndpoint(func(e topology.Endpoint) {
		if candidates := d.candidates(e); len(candidates) > 0 {
			d.change.Renamable = append(append(d.change.Renamable, e.Node()), candidates...)
		}
	})
	if d.index != nil {
		d.index.standsFor = nil // it lacks the candidates that are new
	}
}

// touchRenamable adds every node that a row's ends may be, if one of them is renamed or if it is told to. Which node
// that is depends on the other rows of the pair, so the row alone does not show it.
func (d *derivation) touchRenamable(row *Row, always bool) {
	ends := []topology.Endpoint{d.Endpoints.Values[row.Caller], d.Endpoints.Values[row.Callee]}
	if via := d.Observations.Values[row.Observation].Via; via != "" {
		ends = append(ends, via)
	}
	if !always && !slices.ContainsFunc(ends, func(e topology.Endpoint) bool { return len(d.candidates(e)) > 0 }) {
		return
	}
	d.change.Outward = true
	for _, end := range ends {
		d.touch(end)
		candidates := d.candidates(end)
		if len(candidates) == 0 {
			continue
		}
		d.index.noteCandidates(end, candidates)
		d.change.Renamable = append(append(d.change.Renamable, end.Node()), candidates...)
		for _, candidate := range candidates {
			d.change.nodes[xxh3.HashString(candidate)] = struct{}{}
		}
	}
}

func (d *derivation) touch(node topology.Endpoint) {
	d.change.nodes[topology.NodeHash(node)] = struct{}{}
}

// touchChanged adds the nodes that keep the traffic of the changed rows, and both ends of a link that is new or gone.
func (d *derivation) touchChanged(before, after []topology.Flow) {
	const was, is = 1, 2
	links := make(map[topology.Link]int, len(after))
	for i := range before {
		links[before[i].Link] |= was
	}
	for i := range after {
		links[after[i].Link] |= is
	}
	for link, when := range links {
		d.touch(link.Caller)
		if when != was|is || link.Callee.Kind().Intermediary() {
			d.touch(link.Callee)
		}
		d.change.Outward = d.change.Outward || when != was|is && mayExplainGateway(&link)
	}
}

// mayExplainGateway is true of every link that Junction.carried can be.
func mayExplainGateway(link *topology.Link) bool {
	return link.Role == topology.Passing || topology.Physical.Shows(link.Role)
}
