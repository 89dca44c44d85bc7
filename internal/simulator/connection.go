package simulator

// connection is one call along a route. All its details derive from its id.
type connection struct {
	route *route
	id    uint64
	start int64
}

// The details that derive from a connection's id, each for a position on the path.
const (
	drawHost = iota << 8
	drawPort
	drawLag
	drawSize
)

const (
	flagsClient = 3  // SYN, FIN
	flagsServer = 19 // SYN-ACK, FIN
	flagsProbe  = 2  // SYN
)

// record is one line of a log.
type record struct {
	observer, src, dst string
	// farSrc and farDst are the addresses in the packets.
	farSrc, farDst   string
	start            int64
	bytes, packets   uint64
	srcPort, dstPort uint16
	flags            uint8
	outcome          outcome
}

func (c connection) draw(detail, position int) uint64 { return derive(c.id, uint64(detail+position)) }

func (c connection) host(position int) *host {
	hosts := c.route.path[position].hosts
	return &hosts[below(c.draw(drawHost, position), len(hosts))]
}

func (c connection) address(position int) string {
	if c.route.ipv6 {
		return c.host(position).v6
	}
	return c.host(position).v4
}

// clientPort is from Linux's ephemeral range, or for an intermediary from 1024 up. Like a kernel, it passes over the
// port that the caller listens on.
func (c connection) clientPort(hop int) uint16 {
	low := 32768
	high := 60999
	if c.route.path[hop].relays() {
		low = 1024
		high = 65535
	}
	port := uint16(low + below(c.draw(drawPort, hop), high-low))
	for port == c.route.serverPort(hop) || port == c.route.path[hop].port {
		port++
	}
	return port
}

// stamp is the start time as the interface at a position logs it.
func (c connection) stamp(position int) int64 {
	start := c.start
	for i := range position {
		start += int64(below(c.draw(drawLag, i), c.route.lag+1))
	}
	return start
}

// volume is one direction of one hop.
func (c connection) volume(hop int, reply bool) (bytes, packets uint64) {
	const mtu, probe, proxyHeaders = 1400, 60, 48
	switch {
	case c.route.outcome == rejected:
		return probe, 1
	case reply && c.route.reply != nil:
		bytes = c.route.reply(c.start, hop)
	case reply:
		bytes = 500 + uint64(below(c.draw(drawSize, 1), 90_000))
	default:
		bytes = 200 + uint64(below(c.draw(drawSize, 0), 4000))
		// Later hops differ from the caller's own, except where the split depends on their volumes.
		if !c.route.translated() && c.route.certainty != Estimated {
			bytes += proxyHeaders * uint64(hop)
		}
	}
	return bytes, bytes/mtu + 1
}

// record fills in one direction of a sighting.
func (c connection) record(s sighting, reply bool, r *record) {
	r.observer = c.host(s.observer).id
	r.start = c.stamp(s.observer)
	r.outcome = c.route.outcome
	if r.outcome == idle {
		return
	}
	r.bytes, r.packets = c.volume(s.client, reply)
	r.src = c.address(s.client)
	r.dst = c.address(s.server)
	r.farSrc = r.src
	r.farDst = c.address(s.farServer)
	r.srcPort = c.clientPort(s.client)
	r.dstPort = c.route.serverPort(s.client)
	r.flags = flagsClient
	if r.outcome == rejected {
		r.flags = flagsProbe
	}
	if reply {
		r.src, r.dst, r.farSrc, r.farDst = r.dst, r.src, r.farDst, r.farSrc
		r.srcPort, r.dstPort, r.flags = r.dstPort, r.srcPort, flagsServer
	}
}
