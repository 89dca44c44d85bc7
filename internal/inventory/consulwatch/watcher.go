// Package consulwatch follows a Consul catalog, and its health checks, with blocking queries.
package consulwatch

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/inventory/streams"
)

const (
	waitTime   = time.Minute
	leastPause = 250 * time.Millisecond
	// timeout covers a wait, and the reading of all services after it.
	timeout = 3 * time.Minute
	// parallel is far below the 200 connections that an agent allows a client, which rules out a query for each service.
	parallel = 4
	// A blocking query whose servers are cut off only stays silent, so a probe asks what they must answer.
	probeEvery = 2 * time.Second
	probeLimit = 5 * time.Second
)

// Config names a catalog.
type Config struct {
	// Address is HOST:PORT or a URL. Any of TLS's files make it HTTPS.
	Address string
	// Datacenter is the agent's own if empty. Network is that in which the addresses are unique; empty means all.
	Datacenter, Network string
	Token               string
	TLS                 api.TLSConfig
}

// Name is the same for the same catalog on every member.
func (c Config) Name() string { return streams.Name("consul", c.Datacenter, c.Network) }

// Watcher is safe for concurrent use.
type Watcher struct {
	*streams.State
	client    *api.Client
	transport *http.Transport
	// catalog is guarded by State.
	catalog catalog
}

// New reads the certificates, and makes no request.
func New(config Config) (*Watcher, error) {
	settings := &api.Config{Address: config.Address, Datacenter: config.Datacenter, Token: config.Token, TLSConfig: config.TLS}
	if config.TLS.CAFile+config.TLS.CertFile != "" {
		settings.Scheme = "https"
	}
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, err
	}
	// A redirect would take the token along.
	settings.HttpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	w := &Watcher{client: client, transport: settings.Transport, catalog: catalog{source: config.Name(), network: config.Network}}
	w.State = streams.NewState(config.Name(), config.Address, len(w.queries()), w.catalog.facts)
	return w, nil
}

// A query blocks until its index has passed, and returns what takes in the answer.
type query func(*api.QueryOptions) (take func() error, meta *api.QueryMeta, err error)

func (w *Watcher) queries() []query { return []query{w.services, w.nodes, w.checks} }

// Run follows the catalog until ctx ends. When one query fails all start again, because an agent that has restarted
// may count from the start, and would leave the others waiting for an index that is far off.
func (w *Watcher) Run(ctx context.Context) {
	defer w.transport.CloseIdleConnections()
	w.Repeat(ctx, 0, func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		for part, ask := range w.queries() {
			w.Lost(part, nil)
			group.Go(func() error { return w.follow(ctx, part, ask) })
		}
		group.Go(func() error { return w.probe(ctx) })
		err := group.Wait()
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return failure.Err // the wrapper has the index, which would make each failure a new one
		}
		return err
	})
}

// probe fails once the servers' leader does not answer. It asks for their own service, which is small.
func (w *Watcher) probe(ctx context.Context) error {
	for pause.For(ctx, probeEvery) {
		limited, cancel := context.WithTimeout(ctx, probeLimit)
		_, _, err := w.client.Catalog().Service("consul", "", fromLeader(limited))
		cancel()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// fromLeader overrides an agent's discovery_max_stale, under which a server that is cut off would answer.
func fromLeader(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: true}).WithContext(ctx)
}

func (w *Watcher) follow(ctx context.Context, part int, ask query) (err error) {
	pace := rate.NewLimiter(rate.Every(leastPause), 1)
	for index := uint64(0); ; w.Current(part) {
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		if index, err = next(ctx, ask, index); err != nil {
			return err
		}
	}
}

// next returns the index to wait for next: none after the index went back, as on a restore.
func next(ctx context.Context, ask query, index uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options := fromLeader(ctx)
	options.WaitIndex = index
	options.WaitTime = waitTime
	take, meta, err := ask(options)
	if err != nil || meta.LastIndex < index {
		return 0, err
	}
	if meta.LastIndex != index {
		if err := take(); err != nil {
			return 0, err
		}
	}
	return max(meta.LastIndex, 1), nil
}

// errHidden stands for the empty list with which Consul answers a token that may read nothing.
var errHidden = errors.New("the catalog seems empty; the token needs service:read and node:read")

// services reads every service again, since the list's index says only that some instance changed.
func (w *Watcher) services(options *api.QueryOptions) (func() error, *api.QueryMeta, error) {
	listed, meta, err := w.client.Catalog().Services(options)
	return func() error {
		if len(listed) == 0 {
			return errHidden
		}
		began := time.Now()
		instances, err := w.instances(options.Context(), slices.Collect(maps.Keys(listed)))
		if err != nil {
			return err
		}
		w.Change(func() { w.catalog.instances = instances })
		w.Current(0) // before the pause
		select {     // so that a large catalog which keeps changing is read a fifth of the time at most
		case <-options.Context().Done():
		case <-time.After(4 * time.Since(began)):
		}
		return nil
	}, meta, err
}

func (w *Watcher) instances(ctx context.Context, names []string) ([]*api.CatalogService, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	all := make([][]*api.CatalogService, len(names))
	for i, name := range names {
		group.Go(func() (err error) {
			all[i], _, err = w.client.Catalog().Service(name, "", fromLeader(ctx))
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(all...), err
}

func (w *Watcher) nodes(options *api.QueryOptions) (func() error, *api.QueryMeta, error) {
	nodes, meta, err := w.client.Catalog().Nodes(options)
	return func() error {
		if len(nodes) == 0 {
			return errHidden
		}
		w.Change(func() { w.catalog.nodes = nodes })
		return nil
	}, meta, err
}

func (w *Watcher) checks(options *api.QueryOptions) (func() error, *api.QueryMeta, error) {
	checks, meta, err := w.client.Health().State(api.HealthAny, options)
	return func() error {
		worst := worstChecks(checks)
		w.Change(func() { w.catalog.checks = worst })
		return nil
	}, meta, err
}
