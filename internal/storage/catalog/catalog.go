// Package catalog keeps what is stored of each layer, which nodes had traffic, and what each feed reported.
package catalog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// Shelf reads what is stored of a layer. After an error it is empty.
func Shelf(ctx context.Context, store sinks.Store, layer calls.Layer) (*rollup.Shelf, error) {
	shelf, _, err := readShelf(ctx, store, layer)
	return shelf, err
}

func readShelf(ctx context.Context, store sinks.Store, layer calls.Layer) (*rollup.Shelf, []byte, error) {
	at := layout.Shelf(layer)
	values, err := store.Get(ctx, at.Namespace, layout.ID(at.Partition), at.Key, layout.NodesVersion(layer).Key)
	if err != nil {
		return &rollup.Shelf{}, nil, fmt.Errorf("read %s: %w", at.Namespace, err)
	}
	shelf, err := rollup.DecodeShelf(values[0])
	if err != nil {
		return &rollup.Shelf{}, nil, err
	}
	shelf.NodesVersion, _ = binary.Uvarint(values[1])
	return shelf, values[0], nil
}

// Shelves reads that of each layer.
func Shelves(ctx context.Context, store sinks.Store) (shelves rollup.Shelves, err error) {
	for layer := range shelves {
		shelves[layer], err = Shelf(ctx, store, calls.Layer(layer))
		if err != nil {
			return shelves, err
		}
	}
	return shelves, nil
}

// Update stores the shelf if the function reports that it has changed it, and returns it. It calls the function again
// if another came first. Lanes have news for the shelf about once in a window, so that is rare.
func Update(
	ctx context.Context, store sinks.Store, layer calls.Layer, change func(*rollup.Shelf) bool,
) (*rollup.Shelf, error) {
	for {
		shelf, stored, err := readShelf(ctx, store, layer)
		if err != nil || !change(shelf) {
			return shelf, err
		}
		encoded, err := shelf.Encode().MarshalVT()
		if err != nil {
			return shelf, err
		}
		if err := layout.Shelf(layer).Swap(ctx, store, stored, encoded); !errors.Is(err, sinks.ErrConflict) {
			return shelf, err
		}
	}
}
