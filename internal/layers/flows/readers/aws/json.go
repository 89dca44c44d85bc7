package aws

import (
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// JSON returns the format of records whose fields are the keys of an object, as in a search index.
var JSON = sync.OnceValue(func() *objects.Format {
	keys := row.NewKeys()
	m := newMapping(ownNames{keys})
	// NetObserv has the same keys for the addresses.
	marked := func(r *row.Row) bool { return !r.Empty(m.observer) || !r.Empty(m.action) && !r.Empty(m.src) }
	take := func(out *format.Batch) {
		if marked(&out.Row) {
			m.Map(out)
		} else {
			out.Row.Fail(m.observer, "an interface's id")
		}
	}
	return &objects.Format{
		Title: "aws-json", Shape: &objects.Shape{Keys: keys, Map: take},
		Marked: func(r *row.Row) bool { return marked(r) && !r.Empty(m.src) },
	}
})

// ownNames finds each field under AWS's name alone.
type ownNames struct{ keys *row.Keys }

func (o ownNames) Find(names ...string) row.Column        { return o.keys.Add(names[0]) }
func (o ownNames) FindKeyword(names ...string) row.Column { return o.Find(names...) }
