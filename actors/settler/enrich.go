package settler

import (
	"context"

	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/messages"
)

// changedProperties returns the properties of each entity that has not been given its current ones.
// Only the settler's member is asked, so that members whose files differ for a moment do not make the history flap.
func (s *settler) changedProperties() map[string]*messages.Properties {
	select {
	case <-s.env.Directory.Changes():
	default:
		if s.told != nil {
			return nil
		}
	}
	current := map[string]*messages.Properties{}
	changed := map[string]*messages.Properties{}
	for _, name := range s.env.Directory.Names() {
		current[name] = properties.From(s.env.Directory.Properties(name))
		if s.told[name] == nil || len(properties.Diff(s.told[name], current[name]).List) > 0 {
			changed[name] = current[name]
		}
	}
	for name := range s.told {
		if current[name] == nil {
			changed[name] = &messages.Properties{}
		}
	}
	s.told = current
	return changed
}

func (r *round) enrich(ctx context.Context) error {
	at := r.env.Now().UnixMilli()
	calls := make([]cluster.Call, 0, len(r.properties))
	for name, current := range r.properties {
		calls = append(calls, cluster.Call{Identity: name, Message: &messages.Enrich{Round: r.ledger.Round, At: at, Properties: current}})
	}
	writes, err := entity.Change(ctx, r.env, r.ledger.Round, calls)
	for i, write := range writes {
		if len(write.Key) > 0 {
			r.enriched = append(r.enriched, calls[i].Identity)
		}
	}
	return err
}
