package names

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// suffixOf is what an environment adds to an id. Production adds nothing.
func suffixOf(environment string) string {
	switch environment {
	case "", "prod", "production", "prd", "live":
		return ""
	}
	return "@" + environment
}

// environments finds the ids that the data has in several.
type environments struct {
	// suffixes holds those of each id. Unsaid has a bit for each layer in which it reported for itself with no environment,
	// and said one for each in which it did with one.
	suffixes     map[string][]string
	unsaid, said map[string]uint8
	// guessed holds the ids that a caller with no environment named.
	guessed map[string]bool
	several bool
}

func newEnvironments() *environments {
	return &environments{suffixes: map[string][]string{}, unsaid: map[string]uint8{}, said: map[string]uint8{}, guessed: map[string]bool{}}
}

func (e *environments) add(id, suffix string) {
	if !slices.Contains(e.suffixes[id], suffix) {
		e.suffixes[id] = append(e.suffixes[id], suffix)
	}
	e.several = e.several || len(e.suffixes[id]) > 1
}

// reported takes a service that spoke for itself. To name no environment is one, but only beside others in the same
// layer: scraped metrics lack what the same process says in its spans.
func (e *environments) reported(id, environment string, layer calls.Layer) {
	if environment == "" {
		e.unsaid[id] |= 1 << layer
	} else {
		e.said[id] |= 1 << layer
		e.add(id, suffixOf(environment))
	}
	if e.unsaid[id]&e.said[id] != 0 {
		e.add(id, "")
	}
}

// named takes a name that another service used. Call it after all calls of reported.
func (e *environments) named(id, environment string) {
	switch {
	case environment == "":
		e.guessed[id] = true
	case e.unsaid[id] == 0 || e.said[id] != 0:
		e.add(id, suffixOf(environment))
	}
}

func (e *environments) split(id string) bool {
	silent := e.unsaid[id]|e.said[id] == 0
	return len(e.suffixes[id]) > 1 || silent && e.several && e.guessed[id]
}
