package routed

import (
	"context"

	"github.com/svcmap/svcmap/sinks"
)

// Rewinds implements sinks.Rewindable, for every engine that the member has open.
func (s *Store) Rewinds(ctx context.Context) ([]sinks.Rewind, error) {
	found, err := sinks.RewindsOf(ctx, s.engines.all()...)
	if len(found) > 0 {
		s.route.Load().guarded.Clear() // a guard may be among the lost writes
	}
	return found, err
}

func (p *pool) all() (engines []sinks.Engine) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, engine := range p.open {
		engines = append(engines, engine.Engine)
	}
	return engines
}
