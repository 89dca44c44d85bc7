package watch

import (
	"context"
	"crypto/rand"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/sinks"
)

// The first byte of each key.
const (
	versionKey = 'v'
	headKey    = 'h'
	edgeKey    = 'e'
	firingKey  = 'f'
	endedKey   = 'r'
	queueKey   = 'q'
	silenceKey = 's'
)

// load reads the version first: if another member writes during the scan, the next save fails.
func (w *watcher) load(ctx context.Context) error {
	if w.state != nil {
		return nil
	}
	version, err := w.env.Store.Get(ctx, Name, Identity, []byte{versionKey})
	if err != nil {
		return err
	}
	state := watch.NewState()
	for entry, err := range sinks.All(ctx, w.env.Store, Name, Identity, sinks.Range{}) {
		if err == nil {
			err = restore(state, entry)
		}
		if err != nil {
			return err
		}
	}
	w.state = state
	w.version = version[0]
	return nil
}

func restore(state *watch.State, entry sinks.Entry) error {
	switch entry.Key[0] {
	case headKey:
		return proto.Unmarshal(entry.Value, state.Head)
	case edgeKey:
		return restoreRow(state.Edges, entry)
	case firingKey:
		return restoreRow(state.Firing, entry)
	case endedKey:
		return restoreRow(state.Resolved, entry)
	case queueKey:
		return restoreRow(state.Queue, entry)
	case silenceKey:
		return restoreRow(state.Silences, entry)
	}
	return nil
}

func restoreRow[M any, Row interface {
	*M
	proto.Message
}](table watch.Table[Row], entry sinks.Entry) error {
	row := Row(new(M))
	table.Rows[string(entry.Key[1:])] = row
	return proto.Unmarshal(entry.Value, row)
}

// save writes what has changed, on condition that nobody else has written since.
func (w *watcher) save(ctx context.Context) error {
	state := w.state
	version := []byte(rand.Text())
	w.state = nil
	head, err := proto.Marshal(state.Head)
	batch := sinks.Batch{
		ID: Identity, Token: string(version), If: []sinks.Entry{{Key: []byte{versionKey}, Value: w.version}},
		Puts: []sinks.Entry{{Key: []byte{versionKey}, Value: version}, {Key: []byte{headKey}, Value: head}},
	}
	err = errors.Join(err, addChanges(&batch, edgeKey, state.Edges), addChanges(&batch, firingKey, state.Firing),
		addChanges(&batch, endedKey, state.Resolved), addChanges(&batch, queueKey, state.Queue), addChanges(&batch, silenceKey, state.Silences))
	if err == nil {
		err = w.env.Store.Write(ctx, Name, batch)
	}
	if err == nil {
		w.state = state
		w.version = version
	}
	return err
}

func addChanges[Row proto.Message](batch *sinks.Batch, prefix byte, table watch.Table[Row]) error {
	for name := range table.Changed {
		key := append([]byte{prefix}, name...)
		row, kept := table.Rows[name]
		if !kept {
			batch.Deletes = append(batch.Deletes, sinks.Only(key))
			continue
		}
		value, err := proto.Marshal(row)
		if err != nil {
			return err
		}
		batch.Puts = append(batch.Puts, sinks.Entry{Key: key, Value: value})
	}
	clear(table.Changed)
	return nil
}
