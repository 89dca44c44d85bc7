package simulator

// outcome is what the logs show of each connection on a route.
type outcome uint8

const (
	accepted outcome = iota
	// rejected is a single blocked packet.
	rejected
	// idle is an interface's NODATA line.
	idle
)

// ends says which ends of each hop write logs.
type ends uint8

const (
	bothEnds ends = iota
	callerEnd
	calleeEnd
)

// route is the way that one caller's connections take to one callee.
type route struct {
	// path is the caller, the intermediaries and the callee.
	path []*node
	// listener replaces the port of the first intermediary, if set.
	listener uint16
	outcome  outcome
	logged   ends
	// lag is the most, in seconds, by which an interface's stamp follows the one before it on the path.
	lag  int
	ipv6 bool
	// certainty is how much of the route the logs reveal.
	certainty Certainty
	// unresolved routes cross a join so wide that the map shows their hops.
	unresolved bool
	weight     float64
	// background routes are traffic out of a balancer that belongs to no edge.
	background bool
	// reply, if set, gives the bytes of the reply on a hop to a connection that starts at this time.
	reply func(start int64, hop int) uint64
}

func (r *route) callee() *node { return r.path[len(r.path)-1] }

func (r *route) translated() bool { return len(r.path) == 3 && r.path[1].kind == kindNAT }

// serverPort is the port that a hop connects to. Hop i starts at path[i].
func (r *route) serverPort(hop int) uint16 {
	switch {
	case r.translated():
		return r.callee().port
	case hop == 0 && r.listener != 0:
		return r.listener
	}
	return r.path[hop+1].port
}

// sighting is one interface's view of one hop, which gives a request record and a reply record.
// Its fields are positions on the path.
type sighting struct {
	observer, client, server int
	// farServer is the server that the packets name.
	farServer int
}

func (r *route) sightings() []sighting {
	switch {
	case r.outcome == idle:
		return []sighting{{}}
	case r.translated():
		// The caller addresses the far end; the gateway logs itself in that place, and then its own outer leg.
		return []sighting{{0, 0, 2, 2}, {1, 0, 1, 2}, {1, 1, 2, 2}}
	}
	var all []sighting
	for client := range len(r.path) - 1 {
		server := client + 1
		if r.logged != calleeEnd && r.path[client].kind != kindExternal {
			all = append(all, sighting{client, client, server, server})
		}
		if r.logged != callerEnd {
			all = append(all, sighting{server, client, server, server})
		}
	}
	return all
}
