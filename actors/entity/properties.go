package entity

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// history returns the entity's properties after each change. A change makes a new history, so this one may be shared.
func (e *entity) history(ctx context.Context) (*messages.PropertyHistory, error) {
	if e.properties != nil {
		return e.properties, nil
	}
	history := &messages.PropertyHistory{}
	var current *messages.Properties
	stored := layout.PropertyChanges(e.node)
	err := stored.Scan(ctx, e.env.Store, sinks.Prefix(stored.Key), func(entry sinks.Entry) error {
		if e.env.History.Future(time.UnixMilli(layout.TimeOf(entry.Key))) {
			return nil // else every later change would have to be dated after it
		}
		change := &messages.Properties{}
		if err := proto.Unmarshal(entry.Value, change); err != nil {
			return err
		}
		current = properties.Apply(current, change)
		history.Times = append(history.Times, layout.TimeOf(entry.Key))
		history.Properties = append(history.Properties, current)
		return nil
	})
	if err != nil {
		return nil, err
	}
	e.properties = history
	return history, nil
}

// propertiesAt gives the earliest known properties for any time before them, so that older traffic has owners too.
func (e *entity) propertiesAt(ctx context.Context, at int64) (*messages.Properties, error) {
	history, err := e.history(ctx)
	if len(history.GetTimes()) == 0 {
		return &messages.Properties{}, err
	}
	later, _ := slices.BinarySearch(history.Times, at+1)
	return history.Properties[max(later-1, 0)], nil
}

func (e *entity) enrich(ctx context.Context, m *messages.Enrich) (*messages.Write, error) {
	if m.Round < e.round {
		return nil, errOvertaken
	}
	if e.enriched == m.Round {
		// The round is being repeated, and only the store knows whether the change was lost with it.
		e.properties = nil
	}
	history, err := e.history(ctx)
	if err != nil {
		return nil, err
	}
	at := m.At
	last := len(history.Times) - 1
	var current *messages.Properties
	if last >= 0 {
		at = max(at, history.Times[last]+1)
		current = history.Properties[last]
	}
	change := properties.Diff(current, m.Properties)
	if len(change.List) == 0 {
		return &messages.Write{}, nil
	}
	e.round = m.Round
	e.enriched = m.Round
	e.properties = &messages.PropertyHistory{
		Times: append(slices.Clip(history.Times), at), Properties: append(slices.Clip(history.Properties), m.Properties),
	}
	return layout.PropertyChange(e.node, at).Encode(change)
}
