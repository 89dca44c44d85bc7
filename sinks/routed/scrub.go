package routed

import (
	"context"
	"errors"
	"slices"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// scrub conceals the URLs in an engine's copy of the mapping, which format 1 stored with their passwords. Where that
// fails they stay as they are, since the store may not open without them.
func (p *pool) scrub(ctx context.Context, engine Engine) {
	err := sinks.ErrConflict
	for errors.Is(err, sinks.ErrConflict) {
		err = p.concealAll(ctx, engine)
	}
	if err != nil {
		p.logger.Warn("the store may still hold the password of a migration; trying again at the next start",
			"engine", engine.Label, "error", err)
	}
}

func (p *pool) concealAll(ctx context.Context, engine Engine) error {
	mapping, stored, err := readMapping(ctx, engine)
	if err != nil {
		return err
	}
	var changed bool
	var left error
	for name, at := range mapping.Engines {
		if len(at.URLs) == 0 {
			continue
		}
		urls, err := p.dialer.Conceal(ctx, at.URLs)
		left = errors.Join(left, err)
		if err == nil && !slices.Equal(urls, at.URLs) {
			mapping.Engines[name] = Location{Label: at.Label, URLs: urls}
			changed = true
		}
	}
	if !changed {
		return left
	}
	// A copy that only points the way must keep the version that it points to.
	if mapping.Home == engine.Name {
		mapping.Version++
	}
	if _, err := swapRecord(ctx, engine, mappingKey, stored, mapping); err != nil {
		return err
	}
	p.logger.Warn("removed the password of a migration from the store; change it, since copies may hold it",
		"engine", engine.Label)
	return errors.Join(left, engine.Purge(ctx, sinks.Space{Namespace: stamp.Namespace, ID: recordID}))
}
