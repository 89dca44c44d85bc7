package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// CheckPlace refuses a new place for blobs that lacks the files which the store relies on, unless they are to be
// abandoned. The place is described for people, and holds no secret.
func (a *Admin) CheckPlace(ctx context.Context, place string, abandon bool) error {
	at := layout.BlobsPlace()
	last, err := at.Get(ctx, a.config.Store)
	if err != nil || string(last) == place {
		return err
	}
	missing, err := a.missingFiles(ctx, last != nil)
	switch {
	case abandon:
		a.config.Logger.Warn("abandoning the files that are not in the new place for blobs", "was", string(last), "now", place)
	case err != nil && last == nil:
		// A store of format 1 does not say where its files were, and a bucket that is down must not stop an upgrade.
		a.config.Logger.Warn("the files of the cold tier could not be looked for", "error", err)
		return nil
	case err != nil:
		return fmt.Errorf("the store's files were %s, and cannot be looked for %s: %w", last, place, err)
	case missing != "":
		was := "elsewhere"
		if last != nil {
			was = string(last)
		}
		return fmt.Errorf("%s: not %s, since the store's files were %s; give that --blobs again, copy the files, "+
			"or give them up with --abandon-blobs", missing, place, was)
	}
	err = at.Swap(ctx, a.config.Store, last, []byte(place))
	if errors.Is(err, sinks.ErrConflict) {
		return nil // another member is starting too
	}
	return err
}

// missingFiles names some that the store relies on and the blobs lack, or returns "".
func (a *Admin) missingFiles(ctx context.Context, spansToo bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, blocks.ColdTimeout)
	defer cancel()
	manifests, err := catalog.Manifests(ctx, a.config.Store)
	if err != nil {
		return "", err
	}
	names, err := a.coldFiles(ctx, manifests)
	if err != nil {
		return "", err
	}
	if len(names) > 0 {
		found, err := a.files.List(ctx, names[0], names[len(names)-1]+"\x01")
		if err != nil {
			return "", err
		}
		for _, name := range names {
			if _, there := slices.BinarySearch(found, name); !there {
				return "the cold tier's file " + name, nil
			}
		}
	}
	if !spansToo {
		return "", nil
	}
	return a.missingSpans(ctx, manifests[calls.Trace])
}

// coldFiles lists, in order, the files that hold blocks.
func (a *Admin) coldFiles(ctx context.Context, manifests rollup.Manifests) (names []string, err error) {
	for layer, manifest := range manifests {
		if !slices.ContainsFunc(manifest.Entries, func(e rollup.Entry) bool { return e.Files }) {
			continue
		}
		stored := manifest.Stored()
		for partition := range layout.Partitions {
			home := layout.Blocks(calls.Layer(layer), rollup.Windows, partition)
			first := home.Cold(stored.From.Period())
			keys := sinks.Range{From: first.Key, To: home.Cold(stored.To.Period()).Key}
			err := first.Scan(ctx, a.config.Store, keys, func(entry sinks.Entry) error {
				names = append(names, string(entry.Value))
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(names)
	return names, nil
}

func (a *Admin) missingSpans(ctx context.Context, traces *rollup.Manifest) (string, error) {
	if !slices.ContainsFunc(traces.Entries, func(e rollup.Entry) bool { return !e.SpansGone }) {
		return "", nil
	}
	var archived messages.SpanArchive
	if err := layout.SpanArchive(0).Read(ctx, a.config.Store, &archived); err != nil || archived.Done == 0 {
		return "", err
	}
	found, err := a.files.List(ctx, "spans/", "spans0") // "0" follows "/"
	if err != nil || len(found) > 0 {
		return "", err
	}
	return "the files of spans", nil
}
