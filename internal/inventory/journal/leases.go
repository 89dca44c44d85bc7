package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Where all is stored.
const (
	namespace = "inventory"
	id        = "0"

	headKey     = "h"
	filesKey    = "f"
	entryPrefix = "l"
	leasePrefix = "o"
)

// A lease's age is how long this member has seen it unchanged, so that clocks need not agree.
const (
	// confirmAfter is for the leases of live sources, on which fresh records wait.
	confirmAfter  = time.Second
	renewAfter    = 5 * time.Second
	takeOverAfter = 15 * time.Second
	abandonAfter  = time.Hour
)

// doubtAfter goes by the clock, since a member that starts has seen nothing.
const doubtAfter = time.Minute

type lease struct {
	*messages.InventoryLease
	// stored is nil where there is no lease.
	stored []byte
	seen   time.Time
}

func (j *Journal) readLeases(ctx context.Context) error {
	leases := map[string]*lease{}
	for entry, err := range sinks.All(ctx, j.Store, namespace, id, sinks.Prefix([]byte(leasePrefix))) {
		if err != nil {
			return err
		}
		name := string(entry.Key[len(leasePrefix):])
		if leases[name] = j.leaseOf(name); !bytes.Equal(leases[name].stored, entry.Value) {
			leases[name] = &lease{InventoryLease: &messages.InventoryLease{}, stored: entry.Value, seen: j.Now()}
			if err := proto.Unmarshal(entry.Value, leases[name].InventoryLease); err != nil {
				return fmt.Errorf("the lease of %s: %w", name, err)
			}
		}
	}
	j.leases = leases
	return nil
}

func (j *Journal) leaseOf(name string) *lease {
	if l := j.leases[name]; l != nil {
		return l
	}
	return &lease{InventoryLease: &messages.InventoryLease{}}
}

func (j *Journal) age(l *lease) time.Duration { return j.Now().Sub(l.seen) }

// writeWithLease applies a batch, and replaces the lease, if that is still as last read. A nil lease deletes it.
func (j *Journal) writeWithLease(ctx context.Context, name string, next *messages.InventoryLease, batch sinks.Batch) (err error) {
	key := []byte(leasePrefix + name)
	batch.ID = id
	batch.If = append(batch.If, sinks.Entry{Key: key, Value: j.leaseOf(name).stored})
	l := &lease{InventoryLease: next, seen: j.Now()}
	if next == nil {
		batch.Deletes = append(batch.Deletes, sinks.Only(key))
	} else if l.stored, err = proto.Marshal(next); err != nil {
		return err
	} else {
		batch.Puts = append(batch.Puts, sinks.Entry{Key: key, Value: l.stored})
	}
	if err := j.Store.Write(ctx, namespace, batch); err != nil {
		return err
	}
	j.leases[name] = l
	if next == nil {
		delete(j.leases, name)
	}
	return nil
}

func (j *Journal) newLease() *messages.InventoryLease {
	return &messages.InventoryLease{Member: j.member, Confirmed: j.Now().UnixMilli()}
}

// Confirmed returns the time up to which the history holds all that the sources have said, as of a Step that succeeded.
// It leaves out those that were last heard before since, and is zero if none is left.
func (j *Journal) Confirmed(since time.Time) (oldest time.Time) {
	for name, l := range j.leases {
		confirmed := time.UnixMilli(l.Confirmed)
		if name != filesLease && confirmed.After(since) && (oldest.IsZero() || confirmed.Before(oldest)) {
			oldest = confirmed
		}
	}
	return oldest
}

// Release lets other members write for the sources at once.
func (j *Journal) Release(ctx context.Context) (err error) {
	for _, source := range j.Sources {
		if l := j.leaseOf(source.Name()); l.Member == j.member {
			released := &messages.InventoryLease{Confirmed: l.Confirmed}
			err = errors.Join(err, settled(j.writeWithLease(ctx, source.Name(), released, sinks.Batch{})))
		}
	}
	return err
}
