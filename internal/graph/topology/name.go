package topology

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

// MaxName bounds, in bytes, a name that an input gives. A key in the store holds up to two names.
const MaxName = 255

// Shorten cuts text that is over the limit, and ends it in a hash of the whole, so that different names stay apart.
// Results are stored, so it must never change.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	ending := fmt.Sprintf("~%016x", xxh3.HashString(text))
	return strings.ToValidUTF8(text[:limit-len(ending)], "") + ending
}

// unstorableName is the length from which a name could keep a sheet from being stored. Format 1 took such names from
// records, and then failed every round.
const unstorableName = 1500

// storable shortens such a name as a source now does.
func storable(endpoint string) string {
	if len(endpoint) < unstorableName || len(Endpoint(endpoint).Name()) < unstorableName {
		return endpoint
	}
	e := Endpoint(endpoint)
	zone, network := e.Place()
	return string(NewEndpoint(e.Kind(), Shorten(e.Name(), MaxName), zone, Shorten(network, MaxName)))
}
