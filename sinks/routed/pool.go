package routed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/svcmap/svcmap/sinks"
)

// Engine is an open engine.
type Engine struct {
	sinks.Engine
	// Name is the same under whatever address it is reached. Label is for people, and holds no password.
	Name, Label string
}

// Dialer reaches the engines that a mapping names.
type Dialer interface {
	// Dial opens the engine at some URLs, which may have been concealed.
	Dial(ctx context.Context, urls []string) (Engine, error)
	// Conceal returns URLs for the same engine that may be stored. If these are such already, it returns them at once.
	Conceal(ctx context.Context, urls []string) ([]string, error)
}

// pool holds the engines that a member has open.
type pool struct {
	dialer  Dialer
	logger  *slog.Logger
	mutex   sync.Mutex
	open    map[string]Engine // nil once closed
	closing sync.WaitGroup
	// forgotten holds the engines that have left the mapping, for as long as there are pins.
	forgotten []Engine
	pins      int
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
	engine, err := p.dialer.Dial(ctx, at.URLs)
	if err != nil {
		return Engine{}, fmt.Errorf("the store has been migrated to %s: %w", at.Label, err)
	}
	if engine.Name != name {
		return Engine{}, errors.Join(fmt.Errorf("%w: %s is not the database that it was migrated to", ErrNotTheStore, at.Label), engine.Close())
	}
	p.scrub(ctx, engine)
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
			p.forgotten = append(p.forgotten, engine)
		}
	}
	if p.pins == 0 {
		p.closeForgotten()
	}
}

// pin keeps every engine open until unpin, or until the pool is closed.
func (p *pool) pin() (unpin func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.pins++
	return sync.OnceFunc(func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.pins--
		if p.pins == 0 {
			p.closeForgotten()
		}
	})
}

// closeForgotten needs the mutex.
func (p *pool) closeForgotten() {
	for _, engine := range p.forgotten {
		p.closing.Go(func() { _ = engine.Close() }) // Nothing of the store depends on it.
	}
	p.forgotten = nil
}

func (p *pool) close() (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, engine := range p.open {
		err = errors.Join(err, engine.Close())
	}
	p.open = nil
	p.closeForgotten()
	p.closing.Wait()
	return err
}
