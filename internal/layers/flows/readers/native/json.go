package native

import (
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// JSON returns the format of records as JSON objects.
var JSON = sync.OnceValue(func() *objects.Format {
	keys := row.NewKeys()
	m := newMapping(keys.Add)
	return &objects.Format{
		Title: "native-json", Shape: &objects.Shape{Keys: keys, Map: m.Map},
		Marked: func(r *row.Row) bool { return !r.Empty(m.src) && !r.Empty(m.dst) },
	}
})
