package cluster

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/cluster/internal/transport"
)

// A peer that was silent must answer for a while before it counts as reachable again. That probation is measured in
// TTLs, and doubles with each relapse, so that a link which comes and goes does not move actors each time.
const (
	// firstProbation outlasts a lease, so that no member can miss the view without the peer and keep its old actors.
	firstProbation   = 2
	longestProbation = 32
	// forgiveness is how long a peer must answer for its relapses to be forgotten.
	forgiveness = 4 * longestProbation
)

// reach is which members this one cannot reach. It has no clock, and is used by one goroutine.
type reach struct {
	ttl   time.Duration
	peers map[string]*peerReach
}

type peerReach struct {
	unreachable bool
	probation   time.Duration
	// doubted is when the peer was last found not to answer.
	doubted time.Duration
}

// observe takes the state of the link to every listed member, and returns the sorted addresses of the unreachable.
func (r *reach) observe(now time.Duration, contacts map[string]transport.Contact) (unreachable []string) {
	anySilent := false
	for _, contact := range contacts {
		anySilent = anySilent || contact == transport.Silent
	}
	peers := make(map[string]*peerReach, len(contacts))
	for address, contact := range contacts {
		peer := r.peers[address]
		if peer == nil {
			peer = &peerReach{}
		}
		// One cut silences several links, a moment apart. Naming them together keeps the first pair from being
		// taken for the whole fault.
		lost := contact == transport.Silent || contact == transport.Late && anySilent
		peer.observe(now, r.ttl, contact, lost)
		peers[address] = peer
		if peer.unreachable {
			unreachable = append(unreachable, address)
		}
	}
	r.peers = peers
	slices.Sort(unreachable)
	return unreachable
}

func (p *peerReach) observe(now, ttl time.Duration, contact transport.Contact, lost bool) {
	answering := now - p.doubted
	switch {
	case lost && !p.unreachable:
		p.unreachable = true
		p.probation = min(max(2*p.probation, firstProbation*ttl), longestProbation*ttl)
		p.doubted = now
	case contact != transport.Answering:
		p.doubted = now
	case answering >= forgiveness*ttl:
		*p = peerReach{}
	case answering >= p.probation:
		p.unreachable = false
	}
}
