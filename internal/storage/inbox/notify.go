// Package inbox holds the work that waits for lanes, and their ledgers. All of it is in the store, so any member can
// tell how far the map has come.
package inbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Cause is when the oldest record that led to a piece of work was stored, in Unix milliseconds. Work passes it on to
// the work that it makes, so the oldest cause in the inboxes says up to when the map is whole.
type Cause = int64

// CauseAt is the cause of work that begins at this time.
func CauseAt(now time.Time) Cause { return max(now.UnixMilli(), 1) }

// NewID returns an id for a segment or a notice.
func NewID() []byte {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // it never fails
	return id
}

// Notify returns once the notices are durable. A notice that lists nothing is for its whole window.
func Notify(ctx context.Context, store sinks.Store, cause Cause, notices ...*messages.Notice) error {
	if len(notices) == 0 {
		return nil
	}
	puts, err := Notices(cause, notices)
	if err != nil {
		return err
	}
	batch := sinks.Batch{ID: layout.ID(layout.LaneAt(notices[0].At).Home()), Puts: puts}
	if err := store.Write(ctx, layout.Segments, batch); err != nil {
		return fmt.Errorf("store notices: %w", err)
	}
	return nil
}

// Notices returns the entries that make notices pending, in whichever inbox they are put.
func Notices(cause Cause, notices []*messages.Notice) ([]sinks.Entry, error) {
	entries := make([]sinks.Entry, len(notices))
	for i, notice := range notices {
		value, err := proto.Marshal(&messages.Pending{Notice: notice})
		if err != nil {
			return nil, err
		}
		entries[i] = sinks.Entry{Key: layout.LaneAt(notice.At).PendingKey(cause, NewID()), Value: value}
	}
	return entries, nil
}
