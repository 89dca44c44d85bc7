package rollup

import (
	"errors"
	"fmt"

	"github.com/svcmap/svcmap/internal/base/squeeze"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// ErrDamaged means that a stored value is not what this program wrote.
var ErrDamaged = errors.New("a stored block is damaged")

// Sheet is what one origin knows of a node in one bucket of time. It is encoded as messages.Sheet or messages.CallSheet.
type Sheet struct {
	Place
	Encoded []byte
}

// Place tells a node's sheets apart.
type Place struct {
	Window topology.Window
	Origin string
}

// The origins of the sheets in a rollup.
const (
	// rolled is the sum of the finer blocks that are stored.
	rolled = ""
	// kept is the sum of finer blocks that had expired when a late record came.
	kept = "kept"
)

// block is a decoded block of sheets.
type block interface {
	// sheets returns those in a span, in order.
	sheets(span topology.Range) ([]Sheet, error)
	addTo(sum sum, wanted func(Place) bool) error
}

// sum merges sheets as ingestion merges records.
type sum interface {
	add(sheet []byte) error
	// sheet is empty if nothing was added.
	sheet() ([]byte, error)
}

// Sides says which of a node's links are wanted: those out, and those in.
type Sides [2]bool

func newSum(layer calls.Layer, sides Sides) sum {
	if layer == calls.Network {
		return &flowSum{wanted: sides}
	}
	return newCallSum(sides)
}

// SheetsIn returns, in order, those of a stored block that lie in a span.
func SheetsIn(layer calls.Layer, stored []byte, span topology.Range) ([]Sheet, error) {
	opened, err := open(layer, stored)
	if err != nil {
		return nil, err
	}
	return opened.sheets(span)
}

// open decodes a stored block. Nil is an empty one.
func open(layer calls.Layer, stored []byte) (block block, err error) {
	if stored == nil {
		return callBlock{}, nil
	}
	plain, err := squeeze.Expand(stored)
	if err == nil && layer == calls.Network {
		block, err = openFlows(plain)
	} else if err == nil {
		block, err = openCalls(plain)
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return block, err
}

// pack returns the stored form of sheets that are in the order of time.
func pack(layer calls.Layer, sheets []Sheet) ([]byte, error) {
	encode := packCalls
	if layer == calls.Network {
		encode = packFlows
	}
	plain, err := encode(sheets)
	return squeeze.Compress(plain), err
}
