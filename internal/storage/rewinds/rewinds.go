// Package rewinds remembers when the store went back in time, so that every member hears of it and answers can say so.
package rewinds

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

// Each rewind is a key: its two times in Unix milliseconds, of eight bytes each.
const (
	namespace = "rewinds"
	id        = "0"
	keySize   = 16
)

// Log is what one member knows of rewinds. It is safe for concurrent use, and the nil Log knows of none.
type Log struct {
	mutex sync.Mutex
	// keys are sorted, and only ever added to.
	keys []string
}

// Add notes a rewind that this member has found. The next Sync stores it.
func (l *Log) Add(rewind sinks.Rewind) {
	key := binary.BigEndian.AppendUint64(nil, uint64(rewind.From.UnixMilli()))
	key = binary.BigEndian.AppendUint64(key, uint64(rewind.To.UnixMilli()))
	l.add(string(key))
}

func (l *Log) add(key string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if place, found := slices.BinarySearch(l.keys, key); !found {
		l.keys = slices.Insert(slices.Clone(l.keys), place, key)
	}
}

func (l *Log) known() []string {
	if l == nil {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.keys
}

// Sync learns the rewinds that others stored, and stores those that the store lacks, as after a later rewind.
func (l *Log) Sync(ctx context.Context, store sinks.Store) error {
	stored := map[string]bool{}
	for entry, err := range sinks.All(ctx, store, namespace, id, sinks.Range{}) {
		if err != nil {
			return fmt.Errorf("read the store's rewinds: %w", err)
		}
		if len(entry.Key) == keySize {
			stored[string(entry.Key)] = true
			l.add(string(entry.Key))
		}
	}
	missing := sinks.Batch{ID: id}
	for _, key := range l.known() {
		if !stored[key] {
			missing.Puts = append(missing.Puts, sinks.Entry{Key: []byte(key), Value: []byte{1}})
		}
	}
	if len(missing.Puts) == 0 {
		return nil
	}
	return store.Write(ctx, namespace, missing)
}

// Count rises whenever this member hears of a rewind. What it cached under an earlier count may not be in the store.
func (l *Log) Count() int { return len(l.known()) }

// All lists the rewinds in order. Those that overlap, as several members' reports of one failover do, are made one.
func (l *Log) All() (all []sinks.Rewind) {
	for _, key := range l.known() {
		next := sinks.Rewind{From: timeIn(key), To: timeIn(key[keySize/2:])}
		last := len(all) - 1
		switch {
		case last < 0 || next.From.After(all[last].To):
			all = append(all, next)
		case next.To.After(all[last].To):
			all[last].To = next.To
		}
	}
	return all
}

func timeIn(key string) time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64([]byte(key)))).UTC()
}
