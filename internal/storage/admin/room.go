package admin

import (
	"context"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

const roomCheckEvery, roomReminderEvery = time.Second, 10 * time.Minute

// RoomAdvice is what an operator can do while the store refuses new records.
const RoomAdvice = "Queries go on. Free or add space, or shorten the retention with `svcmap store retention`, and ingestion resumes by itself."

// Room returns why the store refuses new records, or nil. It does not wait.
func (a *Admin) Room() error { return a.config.Store.Router.Room() }

// Gate returns a store that refuses new records while there is no room. All other writes pass: they derive from what
// was acknowledged, are small, or make room.
func (a *Admin) Gate(store sinks.Store) sinks.Store { return gate{store, a.Room} }

type gate struct {
	sinks.Store
	room func() error
}

func (g gate) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if namespace == layout.Segments && slices.ContainsFunc(batches, addsSegment) {
		if err := g.room(); err != nil {
			return err
		}
	}
	return g.Store.Write(ctx, namespace, batches...)
}

func addsSegment(batch sinks.Batch) bool {
	return slices.ContainsFunc(batch.Puts, func(put sinks.Entry) bool { return layout.IsPart(put.Key) })
}

// watchRoom logs when refusals begin and end, and now and then while they last.
func (a *Admin) watchRoom(ctx context.Context) {
	var logged time.Time
	for going := true; going; going = pause.For(ctx, roomCheckEvery) {
		switch err := a.Room(); {
		case err != nil && (logged.IsZero() || time.Since(logged) > roomReminderEvery):
			a.config.Logger.Error("new records are refused", "error", err, "advice", RoomAdvice)
			logged = time.Now()
		case err == nil && !logged.IsZero():
			a.config.Logger.Info("new records are accepted again")
			logged = time.Time{}
		}
	}
}
