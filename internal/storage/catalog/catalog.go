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

// Manifest reads what is stored of a layer. After an error it is empty.
func Manifest(ctx context.Context, store sinks.Store, layer calls.Layer) (*rollup.Manifest, error) {
	manifest, _, err := readManifest(ctx, store, layer)
	return manifest, err
}

func readManifest(ctx context.Context, store sinks.Store, layer calls.Layer) (*rollup.Manifest, []byte, error) {
	at := layout.Manifest(layer)
	values, err := store.Get(ctx, at.Namespace, layout.ID(at.Partition), at.Key, layout.NodesVersion(layer).Key)
	if err != nil {
		return &rollup.Manifest{}, nil, fmt.Errorf("read %s: %w", at.Namespace, err)
	}
	manifest, err := rollup.DecodeManifest(values[0])
	if err != nil {
		return &rollup.Manifest{}, nil, err
	}
	manifest.NodesVersion, _ = binary.Uvarint(values[1])
	return manifest, values[0], nil
}

// Manifests reads that of each layer.
func Manifests(ctx context.Context, store sinks.Store) (manifests rollup.Manifests, err error) {
	for layer := range manifests {
		manifests[layer], err = Manifest(ctx, store, calls.Layer(layer))
		if err != nil {
			return manifests, err
		}
	}
	return manifests, nil
}

// Update stores the manifest if the function reports that it has changed it, and returns it. It calls the function again
// if another came first. Lanes have news for the manifest about once in a window, so that is rare.
func Update(
	ctx context.Context, store sinks.Store, layer calls.Layer, change func(*rollup.Manifest) bool,
) (*rollup.Manifest, error) {
	for {
		manifest, stored, err := readManifest(ctx, store, layer)
		if err != nil || !change(manifest) {
			return manifest, err
		}
		encoded, err := manifest.Encode().MarshalVT()
		if err != nil {
			return manifest, err
		}
		if err := layout.Manifest(layer).Swap(ctx, store, stored, encoded); !errors.Is(err, sinks.ErrConflict) {
			return manifest, err
		}
	}
}
