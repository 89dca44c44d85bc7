// Package live keeps a server's inventory and service properties current, without ever making a reader wait.
package live

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/journal"
)

// The defaults of Config.
const (
	DefaultPoll     = time.Second
	DefaultRefresh  = 30 * time.Second
	DefaultTimeout  = 10 * time.Second
	DefaultMaxBytes = 32 << 20
)

// Config says where names and properties come from. Zero values take the defaults.
type Config struct {
	// Files are inventory files, and Poll is the time between looks at them.
	Files []string
	Poll  time.Duration
	// URL returns a document in any inventory format, of which only the properties count. It may be empty.
	URL string
	// Token is sent to URL as a bearer token.
	Token string
	// Refresh is the time between requests to URL. Timeout and MaxBytes bound each answer.
	Refresh, Timeout time.Duration
	MaxBytes         int64
	// Live is used if it has watchers or is shared.
	Live   Live
	Logger *slog.Logger
}

// Directory is the current inventory and properties. It is safe for concurrent use.
// Callers must not change anything that it returns.
type Directory struct {
	correct func(*inventory.Inventory) *inventory.Inventory
	current atomic.Pointer[view]
	// publishing orders the sources' updates; readers never take it.
	publishing sync.Mutex
	changes    chan struct{}
	sources    []*source
	live       *live
}

// properties are those of one service.
type properties = map[string][]string

// view is immutable.
type view struct {
	inventory      *inventory.Inventory
	remote, merged map[string]properties
	names          []string
}

// New loads the files and fails if they are bad. It starts nothing, and makes no request.
func New(config Config) (*Directory, error) {
	if min(config.Poll, config.Refresh, config.Timeout) < 0 || config.MaxBytes < 0 {
		return nil, errors.New("enrichment: intervals and limits must not be negative")
	}
	d := &Directory{changes: make(chan struct{}, 1)}
	logger := cmp.Or(config.Logger, slog.Default())
	files, first, err := watchFiles(config.Files, func(files loaded) {
		warnOfRoutes(logger, files.inventory)
		d.takeFiles(files)
	})
	if err != nil {
		return nil, err
	}
	warnOfRoutes(logger, first.inventory)
	d.current.Store(newView(first.inventory, nil))
	if len(config.Files) > 0 {
		s := newSource(Status{Source: FileSource, Location: files.location(), LastSuccess: time.Now()}, files.poll, logger)
		s.interval, d.sources = cmp.Or(config.Poll, DefaultPoll), append(d.sources, s)
	}
	if config.URL != "" {
		remote, err := newRemote(config, func(services map[string]properties) { d.publish(nil, services) })
		if err != nil {
			return nil, err
		}
		s := newSource(Status{Source: HTTPSource, Location: remote.location()}, remote.poll, logger)
		s.interval, d.sources = cmp.Or(config.Refresh, DefaultRefresh), append(d.sources, s)
	}
	d.correct = corrector(config.Live, logger)
	if config.Live.Shared || len(config.Live.Watchers) > 0 {
		d.addLive(config.Live, first, cmp.Or(config.Poll, DefaultPoll), logger)
	} else {
		d.current.Store(newView(d.correct(first.inventory), nil))
	}
	return d, nil
}

// corrector does for a lone server's files what a journal does for a cluster's.
func corrector(config Live, logger *slog.Logger) func(*inventory.Inventory) *inventory.Inventory {
	if config.Now == nil {
		config.Now = time.Now
	}
	return func(inv *inventory.Inventory) *inventory.Inventory {
		if config.Store == nil {
			return inv
		}
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		defer cancel()
		corrected, err := journal.Correct(ctx, config.Store, inv, config.Now())
		if err != nil {
			logger.Warn("corrected names may not mend history until the inventory is next loaded", "error", err)
		}
		return corrected
	}
}

func warnOfRoutes(logger *slog.Logger, inv *inventory.Inventory) {
	for _, doubt := range inv.MisspeltRoutes() {
		logger.Warn("a route in the inventory may be misspelt", "route", doubt)
	}
}

func (d *Directory) takeFiles(files loaded) {
	if d.live != nil {
		d.live.files.Store(&files)
	} else {
		d.publish(d.correct(files.inventory), nil)
	}
}

// Run follows the sources, each on its own so that none delays another, until ctx ends. Call it once.
func (d *Directory) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range d.sources {
		running.Go(func() { s.run(ctx) })
	}
	if d.live != nil {
		for _, w := range d.live.watchers {
			running.Go(func() { w.Run(ctx) })
		}
	}
	<-ctx.Done()
	running.Wait()
}

// Inventory returns the last good inventory. The pointer changes only when it does, and once a second at most.
func (d *Directory) Inventory() *inventory.Inventory { return d.current.Load().inventory }

// Properties returns a service's properties, or nil. A property from the HTTP source replaces that from the files.
func (d *Directory) Properties(service string) map[string][]string {
	return d.current.Load().merged[service]
}

// Names returns the sorted names of the services that have properties.
func (d *Directory) Names() []string { return d.current.Load().names }

// Changes signals, to one receiver, that the files, some service or some properties changed since it last received.
func (d *Directory) Changes() <-chan struct{} { return d.changes }

// Status describes each configured source, the files first.
func (d *Directory) Status() []Status {
	all := make([]Status, len(d.sources))
	for i, s := range d.sources {
		all[i] = *s.status.Load()
	}
	return all
}

// publish replaces the one of its arguments that is not nil.
func (d *Directory) publish(inv *inventory.Inventory, remote map[string]properties) {
	d.publishing.Lock()
	defer d.publishing.Unlock()
	old := d.current.Load()
	if inv == old.inventory {
		return
	}
	if inv != nil && inv.SameServices(old.inventory) {
		d.current.Store(&view{inventory: inv, remote: old.remote, merged: old.merged, names: old.names})
		return
	}
	if remote == nil {
		remote = old.remote
	}
	next := newView(cmp.Or(inv, old.inventory), remote)
	d.current.Store(next)
	if inv == nil && maps.EqualFunc(old.merged, next.merged, sameProperties) {
		return
	}
	select {
	case d.changes <- struct{}{}:
	default:
	}
}

func sameProperties(a, b properties) bool { return maps.EqualFunc(a, b, slices.Equal) }

func newView(inv *inventory.Inventory, remote map[string]properties) *view {
	merged := maps.Clone(inv.Properties())
	for name, overrides := range remote {
		own := properties{}
		maps.Copy(own, merged[name])
		maps.Copy(own, overrides)
		merged[name] = own
	}
	return &view{inventory: inv, remote: remote, merged: merged, names: slices.Sorted(maps.Keys(merged))}
}
