package inbox

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// leastVersion lies above every round of format 1, whatever the clock says.
const leastVersion = 1 << 40

// Ledger is a lane's stored state. Each save is conditional, so of two activations only one gets on.
type Ledger struct {
	*messages.LaneLedger
	// Epoch is the version at which the lane was taken over. New is set if it had never been.
	Epoch uint64
	New   bool

	lane   layout.Lane
	store  sinks.Store
	stored []byte
}

// ReadLedger returns a lane's ledger as it stands.
func ReadLedger(ctx context.Context, store sinks.Store, lane layout.Lane) (l *Ledger, err error) {
	l = &Ledger{LaneLedger: &messages.LaneLedger{}, lane: lane, store: store}
	if l.stored, err = lane.Ledger().Get(ctx, store); err != nil {
		return nil, err
	}
	l.New = l.stored == nil
	return l, l.UnmarshalVT(l.stored)
}

// TakeOver begins a new epoch of a lane.
func TakeOver(ctx context.Context, store sinks.Store, lane layout.Lane) (*Ledger, error) {
	l, err := ReadLedger(ctx, store, lane)
	if err != nil {
		return nil, err
	}
	// The clock keeps a store that has gone back in time from giving out a version twice.
	l.Version = max(l.Version, uint64(max(time.Now().UnixMilli(), leastVersion)))
	err = l.Save(ctx, sinks.Batch{})
	l.Epoch = l.Version
	return l, err
}

// Save stores the next version, together with other changes to the lane's home.
func (l *Ledger) Save(ctx context.Context, with sinks.Batch) error {
	l.Version++
	encoded, err := l.MarshalVT()
	if err != nil {
		return err
	}
	at := l.lane.Ledger()
	with.ID = layout.ID(at.Partition)
	with.If = []sinks.Entry{{Key: at.Key, Value: l.stored}}
	with.Puts = append(with.Puts, sinks.Entry{Key: at.Key, Value: encoded})
	if err := l.store.Write(ctx, at.Namespace, with); err != nil {
		return fmt.Errorf("save the ledger: %w", err)
	}
	l.stored = encoded
	return nil
}

// Current reports whether the stored ledger is the one that was last saved.
func (l *Ledger) Current(ctx context.Context) (bool, error) {
	stored, err := l.lane.Ledger().Get(ctx, l.store)
	return bytes.Equal(stored, l.stored), err
}

// Closed is the last round that can no longer be undone.
func (l *Ledger) Closed() uint64 {
	if l.OpenRound != 0 {
		return l.OpenRound - 1
	}
	return l.Version
}

// Saved returns a copy of the ledger as it was last saved.
func (l *Ledger) Saved() *messages.LaneLedger {
	saved := &messages.LaneLedger{}
	_ = saved.UnmarshalVT(l.stored) // it has been read or written before
	return saved
}

// Turn is the one for work that is done under the ledger's present version.
func (l *Ledger) Turn(cause Cause) *messages.Turn {
	return &messages.Turn{Lane: uint32(l.lane), Epoch: l.Epoch, Round: l.Version, Cause: cause}
}
