// Package enricher is the actor that stores the changes of the services' properties. There is one for the cluster, so
// that members whose files differ for a moment do not make the history flap. No record waits for it.
package enricher

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/doorbell"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name, and Identity that of the one enricher.
const (
	Name     = "enricher"
	Identity = "all"
)

// Kind returns the kind.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 16, New: func(string) cluster.Grain { return &enricher{env: env} }}
}

// Review returns once the properties in the directory of the enricher's member are stored.
func Review(ctx context.Context, env *actors.Env) error {
	_, err := env.Member.Ask(ctx, Name, Identity, &messages.Review{})
	return err
}

type enricher struct {
	env *actors.Env
	state
}

// state is dropped after a failure.
type state struct {
	// turn is nil until there is something to store.
	turn *messages.Turn
	// told holds the properties that each entity has been given.
	told map[string]*messages.Properties
}

func (e *enricher) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	if _, ok := message.(*messages.Review); !ok {
		return nil, actors.Unexpected(message)
	}
	err := e.store(ctx, e.changed())
	if err != nil {
		e.state = state{}
	}
	return &messages.Done{}, err
}

// changed returns the properties of each entity that has not been given its current ones.
func (e *enricher) changed() map[string]*messages.Properties {
	select {
	case <-e.env.Directory.Changes():
	default:
		if e.told != nil {
			return nil
		}
	}
	current := map[string]*messages.Properties{}
	changed := map[string]*messages.Properties{}
	for _, name := range e.env.Directory.Names() {
		current[name] = properties.From(e.env.Directory.Properties(name))
		if e.told[name] == nil || len(properties.Diff(e.told[name], current[name]).List) > 0 {
			changed[name] = current[name]
		}
	}
	for name := range e.told {
		if current[name] == nil {
			changed[name] = &messages.Properties{}
		}
	}
	e.told = current
	return changed
}

func (e *enricher) store(ctx context.Context, changed map[string]*messages.Properties) error {
	if len(changed) == 0 {
		return nil
	}
	defer e.env.Metrics.Phase("enrich")()
	if err := e.takeOver(ctx); err != nil {
		return err
	}
	at := e.env.Now().UnixMilli()
	var calls []cluster.Call
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		calls = append(calls, cluster.Call{Identity: name, Message: &messages.Enrich{At: at, Properties: changed[name]}})
	}
	writes, err := actors.AskAll[*messages.Write](ctx, e.env, entity.Name, calls)
	if err != nil {
		return err
	}
	if err := persistence.Write(ctx, e.env, e.turn, writes...); err != nil {
		return err
	}
	news := &messages.Enriched{}
	for i, write := range writes {
		if len(write.Key) > 0 {
			news.Nodes = append(news.Nodes, calls[i].Identity)
		}
	}
	if len(news.Nodes) > 0 {
		doorbell.Tell(ctx, e.env, news)
	}
	return nil
}

func (e *enricher) takeOver(ctx context.Context) error {
	if e.turn != nil {
		return nil
	}
	ledger, err := inbox.TakeOver(ctx, e.env.Store, layout.LaneOf(layout.Enrichment, 0))
	if err != nil {
		return err
	}
	e.turn = ledger.Turn(0)
	if ledger.New {
		return nil
	}
	return persistence.Claim(ctx, e.env, e.turn, layout.Properties)
}
