// Package oneshot answers one question from files, with the server's own actors over a store in memory.
package oneshot

import (
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/actors/window"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/sinks/memory"
)

// Job describes one run.
type Job struct {
	Files       []readers.File
	Inventories []string
	Options     readers.Options
	// Layers is empty for all.
	Layers []calls.Layer
	// Mappings is nil for the built-in table.
	Mappings *mapping.Table
	// Progress, if set, is given a copy of the bytes as they are read.
	Progress io.Writer
	// Hops shows the physical hops in place of the resolved edges.
	Hops, Denied, OpenInternet bool
	// OnlyMap says that Map is the only question.
	OnlyMap bool
}

// The store is in memory too, so large caches would only hold everything twice.
const (
	cacheBytes  = 256 << 20
	creditBytes = 48 << 20
)

// With no inventory each address is an entity, and passivating them costs more than keeping them.
const addressCacheBytes = 2 << 30

func (job *Job) memory() int {
	if len(job.Inventories) == 0 {
		return addressCacheBytes
	}
	return cacheBytes
}

// Question is asked once the files have been read.
type Question func(*query.Engine) error

// Ask reads the files, asks, and returns the account of their records.
func Ask(ctx context.Context, job Job, ask Question) (records *servicemap.Records, err error) {
	primeHeap(job.Files)
	defer paceCollector()()
	directory, err := live.New(live.Config{Files: job.Inventories})
	if err != nil {
		return nil, err
	}
	p := pipeline.New(pipeline.Config{
		Store: memory.New(), Directory: directory, Mappings: job.Mappings,
		OnDemand: true, OneRun: true, OnlyEdges: job.OnlyMap, Memory: job.memory(), Credit: creditBytes,
	})
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.Stop(context.WithoutCancel(ctx))) }()

	records, err = p.ReadFiles(ctx, job.Files, job.Options, job.Progress)
	if err != nil {
		return nil, err
	}
	runtime.GC() // what follows can then use the memory of the sources
	if err := p.Settle(ctx); err != nil {
		return nil, err
	}
	// Nothing more will come, so what makes more rounds quick only takes room.
	p.Env.Member.Drop(decider.Name)
	p.Env.Member.Drop(window.Name)
	return records, ask(query.New(p.Env))
}

func (job *Job) scope(engine *query.Engine) query.Scope {
	scope := query.Scope{Span: topology.Range{To: topology.LastWindow + 1}, At: engine.Now(), View: topology.Resolved, Layers: job.Layers, OpenInternet: job.OpenInternet}
	if job.Hops {
		scope.View = topology.Physical
	}
	return scope
}

// Map asks for the whole map, as the job wants it.
func (job *Job) Map(ctx context.Context, engine *query.Engine) (*servicemap.Map, error) {
	scope := job.scope(engine)
	graph, err := engine.Graph(ctx, scope)
	if err != nil {
		return nil, err
	}
	if job.Denied {
		if graph.Denied, err = engine.Denied(ctx, scope); err != nil {
			return nil, err
		}
	}
	extent, err := engine.Extent(ctx)
	graph.From = extent.From.Start()
	graph.To = extent.To.Start()
	return graph, err
}

// WhyEmpty says why the job's map has no edge, though records were accepted.
func (job *Job) WhyEmpty(ctx context.Context, engine *query.Engine) ([]string, error) {
	reasons, err := engine.WhyEmpty(ctx, job.scope(engine))
	if len(reasons) == 0 { // a layer is heard only through a record that names something
		reasons = []string{"no record names a service; in spans, set service.name"}
	}
	return reasons, err
}
