package aggregate

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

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
	d := &derivation{Totals: t, window: w, decisions: decisions, change: &Change{selected: selection{}}}
	defer t.changes.reset()
	t.noteSampled()
	var before []topology.Flow
	if !t.changes.whole {
		before = d.linksBefore()
	}
	sums, err := d.consultOn(consult)
	if err != nil {
		return nil, err
	}
	d.findHubs()
	if sums == nil {
		sums = d.selectRows(before)
	}
	if t.changes.whole {
		d.selectAll()
	}
	d.change.Flows = d.links(flows, sums)
	return d.change, nil
}

// consultOn returns the sums of the whole window, if that is what the deciders had to hear at once.
func (d *derivation) consultOn(consult Consult) (*messages.Sums, error) {
	if d.changes.unheard && len(d.Rows) <= d.sizes.RowsAtOnce {
		sums := d.allSums()
		return sums, consult(sums, nil)
	}
	rowsOf := func(nodes []uint64) *messages.Sums { return d.sumsOf(d.indexed().rowsOf(wholeNodes(nodes))).Sums }
	for sums := range d.Evidence() {
		if err := consult(sums, rowsOf); err != nil {
			return nil, err
		}
		Recycle(sums)
	}
	return nil, nil
}

// links recycles the sums.
func (d *derivation) links(flows []topology.Flow, sums *messages.Sums) []topology.Flow {
	defer Recycle(sums)
	return Apply(flows, sums, d.window, d.decisions)
}

// Apply appends the links that sums of a window make by its decisions. It changes the sums.
func Apply(flows []topology.Flow, sums *messages.Sums, w topology.Window, decisions *Decisions) []topology.Flow {
	doubtRefuted(sums, decisions)
	Rename(sums, w, decisions)
	return Links(flows, sums, decisions)
}

// linksBefore returns what the changed rows made by the old decisions.
func (d *derivation) linksBefore() []topology.Flow {
	encoder := NewSumsEncoder(d.Dictionary, len(d.changes.before))
	for i := range d.changes.before {
		encoder.Add(&d.changes.before[i], d.changes.before[i].Observation)
	}
	return d.links(nil, encoder.Sums)
}

// findHubs selects those whose links are now divided anew.
func (d *derivation) findHubs() {
	if len(d.Rows) < int(d.sizes.RowsPerStrip) {
		return
	}
	index := d.indexed()
	d.change.hubs = index.hubs
	for _, name := range index.divided {
		d.change.touchWhole(name)
	}
	index.divided = nil
}

// selectRows finds the sheets that the changes bear on, and returns their rows.
func (d *derivation) selectRows(before []topology.Flow) *messages.Sums {
	if d.changes.whole {
		return d.allSums()
	}
	index := d.indexed()
	if index.standsFor == nil {
		index.standsFor = map[uint64][]uint64{}
		d.eachEndpoint(func(e topology.Endpoint) { index.noteCandidates(e, d.candidates(e)) })
	}
	changed := d.changes.rowsWith(countsChanged | evidenceChanged)
	for _, place := range changed {
		d.touchRenamable(&d.Rows[place], d.changes.flags[place]&endsChanged != 0)
	}
	d.touchChanged(before, d.links(nil, d.sumsOf(changed).Sums))
	return d.sumsOf(index.rowsOf(d.change.selected)).Sums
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

// selectAll lists the sheets that may have lost their links: only renaming takes a link out of a window, and only
// that or a new division takes it out of a strip.
func (d *derivation) selectAll() {
	d.change.all = true
	d.change.Outward = true
	for _, hub := range d.change.hubs {
		d.change.touchWhole(hub.name)
	}
	d.eachEndpoint(func(e topology.Endpoint) {
		if len(d.candidates(e)) == 0 {
			return
		}
		for _, node := range d.possibleNodes(e) {
			d.change.touchWhole(node)
		}
	})
	d.index.standsFor = nil // it lacks the candidates that are new
}

func (d *derivation) possibleNodes(e topology.Endpoint) []string {
	return append([]string{e.Node()}, d.candidates(e)...)
}

// touchRenamable adds every link that a row may make, if one of its ends is renamed or if it is told to. Which link
// that is depends on the other rows of the pair, so the row alone does not show it.
func (d *derivation) touchRenamable(row *Row, always bool) {
	ends := []topology.Endpoint{d.Endpoints.Values[row.Caller], d.Endpoints.Values[row.Callee]}
	ends = append(ends, d.index.vias[d.index.pairOf(row)]...)
	if !always && !slices.ContainsFunc(ends, func(e topology.Endpoint) bool { return len(d.candidates(e)) > 0 }) {
		return
	}
	d.change.Outward = true
	for i, end := range ends {
		d.index.noteCandidates(end, d.candidates(end))
		for _, other := range ends[:i] {
			d.touchBetween(d.possibleNodes(end), d.possibleNodes(other))
		}
	}
}

func (d *derivation) touchBetween(nodes, peers []string) {
	for _, node := range nodes {
		for _, peer := range peers {
			d.change.touch(node, peer)
			d.change.touch(peer, node)
		}
	}
}

// touchChanged adds the sheets that keep the traffic of the changed rows, and both ends of a link that is new or gone,
// in the window or in a part of it.
func (d *derivation) touchChanged(before, after []topology.Flow) {
	const was, is = 1, 2
	type timedLink struct {
		topology.Link
		slots topology.SlotSet
	}
	links := make(map[timedLink]int, len(after))
	for i := range before {
		links[timedLink{before[i].Link, before[i].Spread.Slots()}] |= was
	}
	for i := range after {
		links[timedLink{after[i].Link, after[i].Spread.Slots()}] |= is
	}
	for link, when := range links {
		d.change.touch(link.Caller.Node(), link.Callee.Node())
		if when != was|is || link.Callee.Kind().Intermediary() {
			d.change.touch(link.Callee.Node(), link.Caller.Node())
		}
		d.change.Outward = d.change.Outward || when != was|is && mayExplainGateway(&link.Link)
	}
}

// mayExplainGateway is true of every link that Junction.carried can be.
func mayExplainGateway(link *topology.Link) bool {
	return link.Role == topology.Passing || topology.Physical.Shows(link.Role)
}
