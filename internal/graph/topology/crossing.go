package topology

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// With AWS's default fields, a Kubernetes node logs its own address in place of its pod's. So a call between pods on two
// nodes is logged as two hops: from the caller to the callee's node, and from the caller's node to the callee. An
// intermediary that stands for the way between the nodes joins them.

// betweenPrefix starts the name of such an intermediary. There is one for each machine, and it has half of that machine's pairs.
const betweenPrefix = "between:"

// Machine is a Kubernetes node.
type Machine struct{ ID, Zone string }

// Between returns the endpoint that takes the place of a machine which logged traffic with a pod on another.
func Between(logger, other Machine) Endpoint {
	owner := logger
	if xxh3.HashString(logger.ID+other.ID) < xxh3.HashString(other.ID+logger.ID) {
		owner = other
	}
	return NewEndpoint(Proxy, betweenPrefix+owner.ID, owner.Zone, logger.ID+" "+other.ID)
}

// IsBetween reports whether a name is that of an endpoint which Between gives.
func IsBetween(name string) bool { return strings.HasPrefix(name, betweenPrefix) }

// Crossing holds the ids of the caller's and the callee's machine.
type Crossing struct{ From, To string }

// Crossing is zero unless an end of the link is one that Between gives.
func (l *Link) Crossing() Crossing {
	if logger, other, found := l.Caller.machines(); found {
		return Crossing{From: logger, To: other}
	}
	logger, other, _ := l.Callee.machines()
	return Crossing{From: other, To: logger}
}

func (e Endpoint) machines() (logger, other string, found bool) {
	if !IsBetween(string(e[1:])) {
		return "", "", false
	}
	_, both := e.Place()
	return strings.Cut(both, " ")
}
