package rules

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/sinks"
)

// SnapshotAll returns views that show all the engines at one instant: each is held still until the last is taken.
// Callers must agree on the order.
func SnapshotAll(ctx context.Context, engines []sinks.Engine, whileHeld func() error) (views []sinks.View, err error) {
	rest := whileHeld
	if len(engines) > 1 {
		rest = func() (err error) {
			views, err = SnapshotAll(ctx, engines[1:], whileHeld)
			return err
		}
	}
	first, err := engines[0].Snapshot(ctx, rest)
	if err != nil {
		return nil, errors.Join(err, CloseAll(views))
	}
	return append([]sinks.View{first}, views...), nil
}

// CloseAll closes each store.
func CloseAll[S sinks.Store](stores []S) (err error) {
	for _, store := range stores {
		err = errors.Join(err, store.Close())
	}
	return err
}

// SizesBy asks each engine once, for the spans that place gives it.
func SizesBy(ctx context.Context, spans []sinks.Span, place func(sinks.Space) sinks.Engine) ([]int64, error) {
	shares := map[sinks.Engine][]sinks.Span{}
	indexes := map[sinks.Engine][]int{}
	for i, span := range spans {
		engine := place(span.Space)
		shares[engine] = append(shares[engine], span)
		indexes[engine] = append(indexes[engine], i)
	}
	sizes := make([]int64, len(spans))
	for engine, share := range shares {
		found, err := engine.Sizes(ctx, share)
		if err != nil {
			return nil, err
		}
		for i, size := range found {
			sizes[indexes[engine][i]] = size
		}
	}
	return sizes, nil
}
