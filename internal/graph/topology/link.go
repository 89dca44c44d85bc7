package topology

import "github.com/svcmap/svcmap/internal/layers/flows/flow"

// Role says which views of the map a link belongs to. The values are stored.
type Role uint8

// The roles.
const (
	// Direct is between two nodes that are no intermediaries. It is an edge and a physical hop.
	Direct Role = iota
	// Hop is to or from an intermediary. It is only a physical hop.
	Hop
	// Passing is an edge whose packets an intermediary passed on. It is the same traffic as the Direct link, if any.
	Passing
	// Joined is an edge made of hops.
	Joined
	// Denied is blocked attempts.
	Denied
)

// View is a set of roles.
type View uint8

// The views of the map.
const (
	Resolved View = 1<<Direct | 1<<Passing | 1<<Joined
	Physical View = 1<<Direct | 1<<Hop
	Denials  View = 1 << Denied
)

// Shows reports whether links of the role are in the view.
func (v View) Shows(role Role) bool { return v&(1<<role) != 0 }

// Evidence says why a caller was joined to a callee across an intermediary. The values are stored.
type Evidence uint8

// The kinds of evidence, from the strongest down.
const (
	NoIntermediary Evidence = 0
	FarEnd         Evidence = 1
	DeclaredRoute  Evidence = 2
	OnlyCandidate  Evidence = 3
	OtherLayer     Evidence = 4
	Rhythm         Evidence = 5
	Volume         Evidence = 6
	// HalfMissing and TooWide mark edges that begin or end at an intermediary.
	HalfMissing Evidence = 7
	TooWide     Evidence = 8
)

func (e Evidence) String() string {
	return [...]string{
		NoIntermediary: "direct", FarEnd: "far_end", DeclaredRoute: "declared_route", OnlyCandidate: "only_candidate",
		OtherLayer: "other_layer", Rhythm: "rhythm", Volume: "volume", HalfMissing: "other_half_missing", TooWide: "join_too_wide",
	}[e]
}

func (e Evidence) estimated() bool { return e == Rhythm || e == Volume }

// Link is one way in which a caller reached a callee, as one vantage saw it. An edge is the links of a pair of nodes.
type Link struct {
	Caller, Callee Endpoint
	Via            Path
	// Pair and Observer are set where several observers logged one pair of addresses, and it stays open who is who.
	Pair, Observer uint64
	Port           uint16
	Basis          Basis
	Role           Role
	Evidence       Evidence
	Vantage        Vantage
	// Percent is, with Volume, how much of the traffic behind the intermediary went to this callee. With Rhythm
	// it is the chance that the caller calls it.
	Percent uint8
	// Doubts may yet be dispelled by the caller's other links, when they are counted.
	Doubts flow.Doubts
}

// detailed reports whether the link has a field that most lack.
func (l *Link) detailed() bool {
	return l.Via != "" || l.Observer != 0 || l.Doubts&^flow.SampledRecords != 0
}

// Inferred reports whether the link is only a candidate.
func (l *Link) Inferred() bool { return l.Evidence.estimated() || l.Basis == ByGuess }

// Confidence is 1 unless the link is inferred.
func (l *Link) Confidence() float64 {
	confidence := 1.0
	if l.Evidence.estimated() {
		confidence = float64(l.Percent) / 100
	}
	if l.Basis == ByGuess {
		confidence /= 2
	}
	return confidence
}

// Flow is a link and its traffic.
type Flow struct {
	Link
	Ends Ends
	// Spread and Answered are set only in the flows of one window. Answered holds the slots in which the callee showed a
	// sign of life.
	Spread   Spread
	Answered SlotSet
}

// Side is the direction of links, as one of their nodes sees it.
type Side uint8

// The sides.
const (
	Out Side = iota
	In
)

// Ends returns the link's endpoint at the node that sees it from this side, and the other one.
func (s Side) Ends(link *Link) (self, peer Endpoint) {
	if s == Out {
		return link.Caller, link.Callee
	}
	return link.Callee, link.Caller
}
