package diagnosis

import (
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// observed is a row, and what was found in it.
type observed struct {
	*Row
	findings []*finding
	// first and last are slots with calls.
	first, last calls.Slot
	// cadence is the usual number of slots from one point to the next.
	cadence int
	// before and examined sum the calls of the two times.
	before, examined tally
}

// node holds the rows of one.
type node struct {
	id              string
	kind            topology.Kind
	served, in, out []*observed
}

// chart is all that was observed, by node.
type chart struct {
	*Frame
	heard    [calls.Layers]timeline
	rows     []observed
	nodes    map[string]*node
	findings []*finding
	// convincing is the surprise from which chance is ruled out. It grows with the number of rows that were tried.
	convincing float64
}

// Each calls work for every number below n, perhaps at once.
type Each func(n int, work func(i int))

// rowsAtOnce is how many rows share one examiner's memory.
const rowsAtOnce = 512

func partsOf(rows []Row) int { return (len(rows) + rowsAtOnce - 1) / rowsAtOnce }

// boundsOf returns where a part of the rows begins and ends.
func boundsOf(rows []Row, part int) (from, to int) {
	return part * rowsAtOnce, min((part+1)*rowsAtOnce, len(rows))
}

func newChart(frame *Frame, rows []Row, each Each) *chart {
	c := &chart{Frame: frame, heard: timelinesOf(frame, rows, each), nodes: map[string]*node{}}
	c.rows = make([]observed, len(rows))
	c.convincing = 9 + math.Log(float64(len(rows)+1))
	each(partsOf(rows), func(part int) {
		x := &examiner{series: series{frame: frame}}
		from, to := boundsOf(rows, part)
		for i := from; i < to; i++ {
			rows[min(i+1, to-1)].Pulse.Fetch()
			x.read(&rows[i], c.heard[rows[i].Layer])
			c.rows[i] = x.observe()
		}
	})
	c.rows = slices.DeleteFunc(c.rows, func(o observed) bool { return o.Row == nil })
	for i := range c.rows {
		row := &c.rows[i]
		c.findings = append(c.findings, row.findings...)
		callee := c.at(row.Callee)
		if row.isEdge() {
			caller := c.at(row.Caller)
			caller.out = append(caller.out, row)
			callee.in = append(callee.in, row)
		} else {
			callee.served = append(callee.served, row)
		}
	}
	return c
}

func (c *chart) at(end topology.Endpoint) *node {
	id := end.Name()
	if c.nodes[id] == nil {
		c.nodes[id] = &node{id: id, kind: end.Kind()}
	}
	return c.nodes[id]
}

func (c *chart) caller(f *finding) *node { return c.nodes[f.Caller.Name()] }

func (c *chart) callee(f *finding) *node { return c.nodes[f.Callee.Name()] }

func (x *examiner) observe() observed {
	if len(x.points) == 0 {
		return observed{}
	}
	o := observed{
		Row: x.Row, findings: x.examine(), first: x.points[0].slot, last: x.points[len(x.points)-1].slot,
		before: x.before, examined: x.since,
	}
	o.cadence = (max(int(o.last)-int(o.first), 0) + len(x.points)) / len(x.points)
	return o
}

// findingsIn returns those of some rows that have one of the aspects.
func findingsIn(rows []*observed, aspects ...aspect) (found []*finding) {
	for _, row := range rows {
		for _, f := range row.findings {
			if slices.Contains(aspects, f.aspect) {
				found = append(found, f)
			}
		}
	}
	return found
}

// reportsIn reports whether the node tells of its own requests in a layer.
func (n *node) reportsIn(layer calls.Layer) bool {
	return slices.ContainsFunc(n.served, func(row *observed) bool { return row.Layer == layer })
}

// nearlyAll is the share of failed calls from which a callee counts as out of reach.
const nearlyAll = 0.9

// grave reports whether a finding is an incident, whatever its cause.
func (c *chart) grave(f *finding) bool {
	// One stall can touch two slots. It then spoils fewer than half of their calls.
	persistent := f.lasted >= 3 || f.lasted == 2 && f.bad >= 0.5
	if persistent && f.Layer == calls.Network && !c.stillAnswers(f) {
		return true // a port that closes is no chance, however seldom a client that backs off tries it
	}
	if f.surprise < c.convincing || !persistent {
		return false
	}
	switch f.aspect {
	case failures:
		// Some refusals are how a balancer learns that an instance has left.
		return f.Layer != calls.Network || !f.answeredIn(f.latest)
	case total:
		// One burst among slots that are a little slow is no lasting slowness.
		return f.hurts() && f.lasting >= f.added()/3 && c.outlastsAPause(f)
	case traffic:
		return c.backlogGrows(f)
	default:
		return false
	}
}

// outlastsAPause tells slowness from the pauses that all programs have, as for garbage collection: the time added to
// a call, summed over the slots, must reach a second. Where there are calls enough to leave no doubt, a quarter will do.
func (c *chart) outlastsAPause(f *finding) bool {
	return f.added().Seconds()*float64(f.lasted)*min(f.surprise/c.convincing, 4) >= 1
}

// hurts reports whether calls are so much slower that somebody will notice. The longer they took before, the less of a
// factor that needs. More traffic may slow them in proportion.
func (f *finding) hurts() bool {
	if f.onlyAdded {
		return false
	}
	const leastAdded, weighedAdded = 25 * time.Millisecond, 100 * time.Millisecond
	factor := ratio(float64(f.during.mean(total)), float64(max(f.normal.mean(total), time.Microsecond)))
	busier := max(ratio(f.settled.rate(), f.normal.rate()), 1)
	return factor >= 2*busier && f.added() >= leastAdded && float64(f.added())*(factor-1) >= float64(weighedAdded)*busier
}
