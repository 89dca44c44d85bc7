package decider

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/svcmap/svcmap/internal/base/squeeze"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// keptPeriods is how many may stay loaded that are not all needed.
	keptPeriods = 12
	// A log is rewritten once it is logPerFacts times as large as its facts. A short log is not worth it.
	logPerFacts = 3
	shortLog    = 16 << 10
	// entryBytes is what an entry costs besides its value.
	entryBytes = 256
)

// period is one whose facts are loaded.
type period struct {
	// stamp is the stored one, or nil. Each write is on condition of the stamps of all the periods that it rests on. So
	// the decider notices another activation, an expiry, and a store that has gone back in time.
	stamp          []byte
	entries, bytes int
	// attributed is the inventory that was last tried on all its addresses.
	attributed *inventory.Inventory
}

// need loads periods, and makes the next write rest on them.
func (d *decider) need(ctx context.Context, periods ...topology.Period) error {
	for _, p := range periods {
		d.needed[p] = true
		if d.periods[p] != nil {
			continue
		}
		if err := d.load(ctx, p); err != nil {
			return fmt.Errorf("load the evidence of %s: %w", p.Range().From.Start(), err)
		}
	}
	return nil
}

func (d *decider) load(ctx context.Context, p topology.Period) error {
	at := d.stampAt(p)
	if err := d.upgrader.upgrade(ctx, p, at); err != nil {
		return err
	}
	loaded := &period{}
	var log [][]byte
	err := at.Scan(ctx, d.env.Store, sinks.Prefix(at.Key), func(entry sinks.Entry) error {
		if bytes.Equal(entry.Key, at.Key) {
			loaded.stamp = entry.Value
			return nil
		}
		plain, err := squeeze.Expand(entry.Value)
		loaded.count(plain)
		log = append(log, plain)
		return err
	})
	if err != nil {
		return err
	}
	d.periods[p] = loaded
	return d.facts.Load(p, log)
}

// save stores the facts that have changed. It stamps the periods that were asked about even if none has: an earlier
// activation may be about to store new answers, whose notices the asking window has already used up.
func (d *decider) save(ctx context.Context, logs map[topology.Period][]byte, asked map[topology.Period]bool) error {
	var batch sinks.Batch
	for p := range d.needed {
		at := d.stampAt(p)
		loaded := d.periods[p]
		batch.ID = layout.ID(at.Partition)
		batch.If = append(batch.If, sinks.Entry{Key: at.Key, Value: loaded.stamp})
		changed := logs[p]
		if len(changed) > 0 || asked[p] {
			loaded.restamp(&batch, at)
		}
		switch {
		case len(changed) == 0:
		case loaded.bytes+len(changed) > max(logPerFacts*d.facts.PackedBytes(p), shortLog):
			loaded.rewrite(&batch, at, d.facts.Packed(p), squeeze.AsIs)
		default:
			loaded.add(&batch, at, changed, squeeze.AsIs)
		}
	}
	if len(batch.Puts) == 0 {
		return nil
	}
	return d.write(ctx, batch)
}

// pack makes the log of a period that has ended as small as it can be.
func (d *decider) pack(ctx context.Context, p topology.Period) error {
	if err := d.need(ctx, p); err != nil {
		return err
	}
	loaded := d.periods[p]
	if loaded.entries == 0 {
		return nil
	}
	at := d.stampAt(p)
	batch := sinks.Batch{ID: layout.ID(at.Partition), If: []sinks.Entry{{Key: at.Key, Value: loaded.stamp}}}
	loaded.restamp(&batch, at)
	loaded.rewrite(&batch, at, d.facts.Packed(p), squeeze.Compress)
	return d.write(ctx, batch)
}

func (d *decider) write(ctx context.Context, batch sinks.Batch) error {
	if err := d.env.Store.Write(ctx, layout.Checkpoints, batch); err != nil {
		return fmt.Errorf("store evidence: %w", err)
	}
	return nil
}

func (l *period) count(entry []byte) {
	l.entries++
	l.bytes += entryBytes + len(entry)
}

func (l *period) restamp(batch *sinks.Batch, at layout.Location) {
	l.stamp = binary.BigEndian.AppendUint64(nil, rand.Uint64())
	batch.Puts = append(batch.Puts, sinks.Entry{Key: at.Key, Value: l.stamp})
}

func (l *period) add(batch *sinks.Batch, at layout.Location, entry []byte, pack func([]byte) []byte) {
	batch.Puts = append(batch.Puts, sinks.Entry{Key: layout.EvidenceEntry(at, l.entries), Value: pack(entry)})
	l.count(entry)
}

// rewrite replaces the log by one that has each fact once.
func (l *period) rewrite(batch *sinks.Batch, at layout.Location, facts iter.Seq[[]byte], pack func([]byte) []byte) {
	batch.Deletes = append(batch.Deletes, layout.EvidenceLog(at))
	l.entries = 0
	l.bytes = 0
	for entry := range facts {
		l.add(batch, at, entry, pack)
	}
}
