package routed

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/svcmap/svcmap/sinks"
)

// Engine is an open engine.
type Engine struct {
	sinks.Engine
	// Name is the same under whatever address it is reached. Label is for people, and holds no password.
	Name, Label string
}

// Dial opens the engine at some URLs.
type Dial func(ctx context.Context, urls []string) (Engine, error)

// pool holds the engines that a member has open.
type pool struct {
	dial    Dial
	mutex   sync.Mutex
	open    map[string]Engine // nil once closed
	closing sync.WaitGroup
}

func (p *pool) get(ctx context.Context, mapping *Mapping, name string) (Engine, error) {
	p.mutex.Lock()
	engine, found := p.open[name]
	p.mutex.Unlock()
	if found {
		return engine, nil
	}
	at := mapping.Engines[name]
	if len(at.URLs) == 0 {
		return Engine{}, fmt.Errorf("%w: the store is in %s; start svcmap with that, until a migration of everything has been retired",
			ErrNotTheStore, at.Label)
	}
	engine, err := p.dial(ctx, at.URLs)
	if err != nil {
		return Engine{}, fmt.Errorf("the store has been migrated to %s: %w", at.Label, err)
	}
	if engine.Name != name {
		return Engine{}, errors.Join(fmt.Errorf("%w: %s is not the database that it was migrated to", ErrNotTheStore, at.Label), engine.Close())
	}
	return p.add(engine)
}

func (p *pool) add(engine Engine) (Engine, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.open == nil {
		return Engine{}, errors.Join(sinks.ErrClosed, engine.Close())
	}
	if earlier, found := p.open[engine.Name]; found {
		return earlier, engine.Close()
	}
	p.open[engine.Name] = engine
	return engine, nil
}

// keepOnly lets go of the engines that the mapping has forgotten, so that the operator can remove them.
func (p *pool) keepOnly(mapping *Mapping) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for name, engine := range p.open {
		if _, known := mapping.Engines[name]; !known {
			delete(p.open, name)
			p.closing.Go(func() { _ = engine.Close() }) // Nothing of the store depends on it.
		}
	}
}

func (p *pool) close() (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, engine := range p.open {
		err = errors.Join(err, engine.Close())
	}
	p.open = nil
	p.closing.Wait()
	return err
}
