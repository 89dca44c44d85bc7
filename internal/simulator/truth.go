package simulator

import "slices"

// Certainty is how much of an edge the logs reveal.
type Certainty uint8

// The degrees of certainty. Wherever bytes are not exact, a caller's edges through one balancer still add up exactly.
const (
	// Exact edges have exact bytes and packets.
	Exact Certainty = iota
	// Estimated edges are certain, but their bytes are a share of the caller's, rounded in each window.
	Estimated
	// Hidden edges are behind a shared balancer: they must be among its inferred edges.
	Hidden
)

// Truth is what a map of a Log must show.
type Truth struct {
	Edges []Edge
	// Denied holds the blocked attempts, each of one packet.
	Denied []Edge
	// Records counts the flow records, and NoData the further lines of idle interfaces.
	Records, NoData uint64
	// Windows is the number of five-minute windows that the records touch, at most.
	Windows uint64
	// Marks is the reasons for which every edge must be marked as uncertain.
	Marks []string
}

// Edge is a true dependency. Bytes and Packets are both directions of the caller's own hop.
type Edge struct {
	Source, Target string
	Ports          []int
	// Via is sorted.
	Via            []string
	Bytes, Packets uint64
	Certainty      Certainty
}

type pair struct{ source, target string }

// Truth adds up the log's connections.
func (l *Log) Truth() *Truth {
	const window = 300
	truth := &Truth{}
	first := int64(1<<63 - 1)
	last := int64(0)
	index := map[pair]int{}
	for i := range l.streams {
		s := &l.streams[i]
		first = min(first, s.connection(0).start)
		last = max(last, s.connection(s.count-1).start)
		truth.Windows = uint64(last/window - first/window + 1)
		if s.route.outcome == idle {
			truth.NoData += uint64(s.count)
			continue
		}
		truth.Records += uint64(s.count * s.lines())
		switch {
		case s.route.outcome == rejected:
			truth.Denied = append(truth.Denied, s.edge(0, 1))
		case s.route.background:
		case s.route.unresolved:
			truth.add(index, s.edge(0, 1))
			truth.add(index, s.edge(1, 2))
		default:
			truth.add(index, s.edge(0, len(s.route.path)-1))
		}
	}
	return truth
}

// add merges edges of one pair, which only hops out of a wide join have.
func (t *Truth) add(index map[pair]int, e Edge) {
	key := pair{e.Source, e.Target}
	if i, seen := index[key]; seen {
		t.Edges[i].Bytes += e.Bytes
		t.Edges[i].Packets += e.Packets
		return
	}
	index[key] = len(t.Edges)
	t.Edges = append(t.Edges, e)
}

// edge sums the stream between two positions on its path.
func (s *stream) edge(from, to int) Edge {
	r := s.route
	e := Edge{Source: r.path[from].name, Target: r.path[to].name, Ports: []int{int(r.serverPort(to - 1))}, Certainty: r.certainty}
	for _, n := range r.path[from+1 : to] {
		e.Via = append(e.Via, n.name)
	}
	e.Via = slices.Compact(sorted(e.Via))
	for i := range s.count {
		c := s.connection(i)
		for line := range min(2, s.lines()) {
			bytes, packets := c.volume(from, line == 1)
			e.Bytes += bytes
			e.Packets += packets
		}
	}
	return e
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }
