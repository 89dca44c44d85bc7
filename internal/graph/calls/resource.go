package calls

import (
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Resource is what a service says of itself, besides its name and environment.
type Resource struct{ Version, Team, Cluster, Zone string }

// String returns the stored form, which fits in a name.
func (r Resource) String() string {
	const longest = topology.MaxName/4 - 1
	fields := []string{r.Version, r.Team, r.Cluster, r.Zone}
	for i := range fields {
		fields[i] = clean(topology.Shorten(fields[i], longest))
	}
	return strings.TrimRight(strings.Join(fields, mentionMark), mentionMark)
}

// ParseResource reads the stored form.
func ParseResource(stored string) (r Resource) {
	for _, field := range []*string{&r.Version, &r.Team, &r.Cluster, &r.Zone} {
		*field, stored, _ = strings.Cut(stored, mentionMark)
	}
	return r
}

// PresentKey returns the row under which a service's own telemetry counts.
func PresentKey(service topology.Endpoint, resource string) Key {
	return Key{Caller: service, Callee: service, Protocol: resource, Side: Present}
}

// ServedKey returns the row of the requests that a service handled, as one instrumentation counts them.
func ServedKey(service topology.Endpoint, reporter string) Key {
	return Key{Caller: service, Callee: service, Reporter: reporter, Side: Served}
}

// Seen is when something was first and last seen, in Unix seconds. It is zero if that is not known.
type Seen struct{ First, Last uint32 }

// Add takes in one more time.
func (s *Seen) Add(at uint32) { *s = s.With(Seen{at, at}) }

// With returns the time that holds both.
func (s Seen) With(other Seen) Seen {
	if s.First == 0 || other.First != 0 && other.First < s.First {
		s.First = other.First
	}
	s.Last = max(s.Last, other.Last)
	return s
}
