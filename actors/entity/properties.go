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

// enrich returns the write that brings the stored properties up to date. It has no key if they are.
func (e *entity) enrich(ctx context.Context, m *messages.Enrich) (*messages.Write, error) {
	history, err := e.history(ctx)
	if err != nil {
		return nil, err
	}
	current, since := latest(history)
	change := properties.Diff(current, m.Properties)
	if len(change.List) == 0 {
		return &messages.Write{}, nil
	}
	return layout.PropertyChange(e.node, max(m.At, since+1)).Encode(change)
}

func latest(history *messages.PropertyHistory) (current *messages.Properties, since int64) {
	last := len(history.Times) - 1
	if last < 0 {
		return nil, -1
	}
	return history.Properties[last], history.Times[last]
}

func (e *entity) propertiesChanged(m *messages.PropertiesChanged) {
	history := e.properties
	e.properties = nil
	change := &messages.Properties{}
	if history == nil || proto.Unmarshal(m.Change, change) != nil {
		return
	}
	if current, since := latest(history); m.At > since {
		e.properties = &messages.PropertyHistory{
			Times:      append(slices.Clip(history.Times), m.At),
			Properties: append(slices.Clip(history.Properties), properties.Apply(current, change)),
		}
	}
}
