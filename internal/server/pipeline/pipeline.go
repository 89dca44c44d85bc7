// Package pipeline wires one member's actors together.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/compactor"
	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/actors/enricher"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/maintenance"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/samples"
	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/actors/window"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/budget"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/internal/server/driver"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/retention"
	"github.com/svcmap/svcmap/internal/storage/upgrade"
	"github.com/svcmap/svcmap/sinks"
)

// layers lists the layers besides the network's, in the order in which they are offered an input.
// A new layer is one more line here.
func layers(env *actors.Env) []source.Layer {
	return []source.Layer{
		spans.Layer(env),
		samples.Layer(env),
	}
}

// Formats returns the layers for recognising inputs where there is no pipeline.
func Formats() source.Layers { return layers(&actors.Env{}) }

// kinds lists every kind of actor. A new kind is one more line here.
func kinds(env *actors.Env, layers []source.Layer) []cluster.Kind {
	stages := []lane.Stage{window.Stage(env), intermediary.Stage(env)}
	for _, layer := range layers {
		stages = append(stages, layer.Stage)
	}
	return []cluster.Kind{
		lane.Kind(env, stages...),
		window.Kind(env),
		decider.Kind(env),
		intermediary.Kind(env),
		persistence.Kind(env, entity.Follower{Env: env}),
		entity.Kind(env),
		enricher.Kind(env),
		maintenance.Kind(env),
		compactor.Kind(env),
	}
}

// The defaults of Config.
const (
	DefaultMemory = 512 << 20
	DefaultCredit = 32 << 20
)

// Config describes a member's pipeline. Only Store and Directory are required.
type Config struct {
	Store     sinks.Store
	Directory actors.Directory
	// Network is nil for an embedded member.
	Network *cluster.NetworkConfig
	Metrics prometheus.Registerer
	Logger  *slog.Logger
	Now     func() time.Time
	// Shards applies to a new store. Memory and WriteRate are as in actors.Env.
	Shards, Memory, WriteRate int
	// Credit is how many bytes of this member's segments may wait to be merged.
	Credit int
	// OnDemand derives edges only in Settle, for a run that is asked once, at its end.
	OnDemand bool
	// These are as in actors.Env.
	Blobs             blobs.Store
	History           rollup.Policy
	Mappings          *mapping.Table
	OneRun, OnlyEdges bool
}

// Pipeline is one member's actors. Further kinds may be registered with Env.Member before Start.
type Pipeline struct {
	Env    *actors.Env
	Source *source.Source

	config Config
	driver *driver.Driver
}

// NewEnv returns the surroundings of a member that has no actors yet.
func NewEnv(config Config) *actors.Env {
	env := &actors.Env{
		Store: config.Store, Directory: config.Directory, Progress: &actors.Progress{}, Now: config.Now,
		Blobs:  config.Blobs,
		Logger: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		Memory: cmp.Or(config.Memory, DefaultMemory), WriteRate: config.WriteRate, Mappings: config.Mappings,
		OneRun: config.OneRun, OnlyEdges: config.OnlyEdges,
	}
	if env.Now == nil {
		env.Now = time.Now
	}
	env.History = retention.New(config.Store, config.History, env.Now, env.Logger)
	env.Caches = budget.NewPool(env.Memory)
	env.Blocks = blocks.New(config.Store, config.Blobs, env.Caches)
	env.Metrics = actors.NewMetrics(config.Metrics, env.Progress, env.Now)
	env.Member = cluster.New(cluster.Config{
		Logger: env.Logger, Metrics: config.Metrics, Network: config.Network, Memory: env.Caches,
	})
	return env
}

// New returns a pipeline that has started nothing.
func New(config Config) *Pipeline {
	env := NewEnv(config)
	p := &Pipeline{Env: env, Source: source.New(env, cmp.Or(config.Credit, DefaultCredit), layers(env)...), config: config}
	p.driver = driver.New(env, p.Source, config.OnDemand)
	env.Member.Register(p.driver.Doorbell())
	env.Member.Register(kinds(env, p.Source.Layers)...)
	return p
}

// Start joins the cluster and starts the rounds. The context bounds only the start.
func (p *Pipeline) Start(ctx context.Context) (err error) {
	if p.Env.Shards, err = upgrade.Shards(ctx, p.Env.Store, cmp.Or(p.config.Shards, 1)); err != nil {
		return err
	}
	if err := p.Env.History.Open(ctx); err != nil {
		return err
	}
	if err := p.Env.Member.Start(ctx); err != nil {
		return err
	}
	// Only now, because a member that joins those of format 1 proves its store by their round.
	if err := upgrade.EndRound(ctx, p.Env.Store, 1); err != nil {
		return errors.Join(err, p.Env.Member.Stop(ctx))
	}
	p.driver.Start(ctx)
	return nil
}

// Settle returns once all that was acknowledged before the call is in the map. The context ends only the wait.
func (p *Pipeline) Settle(ctx context.Context) error { return p.driver.Settle(ctx, driver.Leave) }

// Retry is Settle that also tries at once what has failed before. It may be told to give up what fails again.
func (p *Pipeline) Retry(ctx context.Context, discard bool) error {
	if discard {
		return p.driver.Settle(ctx, driver.Discard)
	}
	return p.driver.Settle(ctx, driver.Retry)
}

// Tidy returns once all the maintenance that is due has been done.
func (p *Pipeline) Tidy(ctx context.Context) error { return p.driver.Tidy(ctx) }

// Stop ends the rounds and leaves the cluster. What is still pending stays in the store for whoever comes next.
func (p *Pipeline) Stop(ctx context.Context) error {
	p.driver.Stop()
	return p.Env.Member.Stop(ctx)
}
