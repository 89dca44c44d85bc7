package live

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/journal"
	"github.com/svcmap/svcmap/internal/inventory/streams"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// stepTimeout bounds one exchange with the store.
	stepTimeout = 2 * time.Minute
	// restRatio keeps the upkeep of a large cluster to a share of one core, as far as longestRest allows.
	restRatio   = 10
	longestRest = 4 * time.Second
)

// Watcher is a live inventory.
type Watcher interface {
	journal.Source
	Location() string
	// Run follows the source until ctx ends, and Err says how that is going.
	Run(ctx context.Context)
	Err() error
}

// Live describes the inventories that go through the store.
type Live struct {
	Store    sinks.Store
	Watchers []Watcher
	// Shared, Limit and Now are as in journal.Config.
	Shared bool
	Limit  int
	Now    func() time.Time
}

// live drives a journal, from one goroutine at a time.
type live struct {
	journal  *journal.Journal
	watchers []Watcher
	// files waits here for the next step.
	files   atomic.Pointer[loaded]
	publish func(*inventory.Inventory)
	// confirmed is in Unix seconds, and is set after the inventory that it speaks of.
	confirmed atomic.Int64
	// rewound asks the next step to read the log afresh.
	rewound atomic.Bool
}

type loaded struct {
	content   []inventory.File
	inventory *inventory.Inventory
}

func (d *Directory) addLive(config Live, first loaded, interval time.Duration, logger *slog.Logger) {
	settings := journal.Config{Store: config.Store, Shared: config.Shared, Limit: config.Limit, Now: config.Now}
	for _, w := range config.Watchers {
		s := newSource(Status{Source: w.Name(), Location: w.Location()}, func(context.Context) error { return verdictOf(w) }, logger)
		s.interval, d.sources, settings.Sources = interval, append(d.sources, s), append(settings.Sources, w)
	}
	d.live = &live{
		journal: journal.New(settings, first.content, first.inventory), watchers: config.Watchers,
		publish: func(inv *inventory.Inventory) { d.publish(inv, nil) },
	}
	s := newSource(Status{Source: StoreSource, Location: "inventory"}, d.live.step, logger)
	s.interval, s.rests, d.sources = interval, true, append(d.sources, s)
}

func verdictOf(w Watcher) error {
	if err := w.Err(); !errors.Is(err, streams.ErrListing) {
		return err
	}
	return errUndecided
}

func (l *live) step(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if files := l.files.Swap(nil); files != nil {
		l.journal.SetFiles(files.content, files.inventory)
	}
	if err := l.rereadIfAsked(ctx); err != nil {
		return err
	}
	err := l.journal.Step(ctx)
	l.publish(l.journal.Inventory())
	if err == nil {
		l.noteConfirmed()
	}
	return err
}

// Restore reads the stored history, so that the first records are judged by it. It asks no source. Call it before Run.
func (d *Directory) Restore(ctx context.Context) {
	if d.live != nil {
		d.sources[len(d.sources)-1].step(ctx)
	}
}

// Close stores what was last heard, and hands the sources over to other members. Call it after Run.
func (d *Directory) Close(ctx context.Context) error {
	if d.live == nil || len(d.live.watchers) == 0 {
		return nil
	}
	return errors.Join(d.live.journal.Step(ctx), d.live.journal.Release(ctx))
}
