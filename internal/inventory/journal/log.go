package journal

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"time"
	"unique"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/sinks"
)

const (
	retentionMonths = 13
	// describedSeconds is how long a service that is gone keeps its ports, aliases and properties.
	describedSeconds = 24 * 3600
	// The log is replaced by one complete entry when it has grown by half and by leastGrowth, and else once a day.
	leastGrowth  = 10_000
	compactEvery = 24 * time.Hour
)

// state is what the log says up to its entry number head.
type state struct {
	head uint64
	// overlay is nil until there are facts.
	overlay *inventory.Overlay
	// open holds, by source, the facts that have not ended.
	open  map[string]map[identity]*opened
	round uint64
	// whole is the size of the last complete entry, grown that of those since, and tidied when pruning was last due.
	whole, grown int
	tidied       time.Time
}

// identity is a fact as its source states it.
type identity struct {
	what    unique.Handle[fact.Statement]
	address netip.Addr
	from    int64
	guessed bool
}

type opened struct {
	from int64
	// round is the last comparison in which the source still stated it.
	round uint64
}

func identityOf(f fact.Fact) identity {
	if f.Guessed {
		f.From = 0
	}
	return identity{f.What, f.Address, f.From, f.Guessed}
}

func entryKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(entryPrefix), number)
}

func (j *Journal) ended(f fact.Fact) bool { return j.overlay != nil && j.overlay.Ended(f) }

func (j *Journal) horizon() int64 { return j.Now().AddDate(0, -retentionMonths, 0).Unix() }

// catchUp needs no care for a member that lags: entries are deleted only with the writing of a complete one.
func (j *Journal) catchUp(ctx context.Context) error {
	unread := sinks.Range{From: entryKey(j.head + 1), To: sinks.Prefix([]byte(entryPrefix)).To}
	for entry, err := range sinks.All(ctx, j.Store, namespace, id, unread) {
		if err != nil {
			return err
		}
		number := binary.BigEndian.Uint64(entry.Key[len(entryPrefix):])
		facts, complete, err := decode(entry.Value)
		if err != nil {
			return fmt.Errorf("entry %d of the inventory's history: %w", number, err)
		}
		j.apply(number, facts, complete)
		if len(facts) > 0 { // another member, or a write whose answer was lost, has spoken for a source
			delete(j.written, facts[0].What.Value().Source)
		}
	}
	return nil
}

func (j *Journal) apply(number uint64, facts []fact.Fact, complete bool) {
	j.head = number
	j.grown += len(facts)
	if complete || j.overlay == nil {
		j.overlay = inventory.NewOverlay(j.base)
		j.open = map[string]map[identity]*opened{}
		j.whole = len(facts)
		j.grown = 0
	}
	for _, f := range facts {
		j.overlay.Put(f)
		source := f.What.Value().Source
		key := identityOf(f)
		if j.open[source] == nil {
			j.open[source] = map[identity]*opened{}
		}
		known := j.open[source][key]
		if f.Open() {
			j.open[source][key] = &opened{from: f.From}
		} else if known != nil && known.from == f.From {
			delete(j.open[source], key)
		}
	}
}

// entry returns the batch that adds the next entry, unless someone else has.
func (j *Journal) entry(facts []fact.Fact, complete bool) (sinks.Batch, error) {
	head := sinks.Entry{Key: []byte(headKey)}
	if j.head > 0 {
		head.Value = entryKey(j.head)
	}
	key := entryKey(j.head + 1)
	value, err := encode(facts, complete)
	batch := sinks.Batch{ID: id, If: []sinks.Entry{head}, Puts: []sinks.Entry{{Key: head.Key, Value: key}, {Key: key, Value: value}}}
	if complete {
		batch.Deletes = []sinks.Range{{From: entryKey(0), To: key}}
	}
	return batch, err
}

// compact prunes through the log, so that all members forget the same.
func (j *Journal) compact(ctx context.Context) error {
	long := j.grown > max(leastGrowth, j.whole/2)
	if j.overlay == nil || !long && j.Now().Sub(j.tidied) < compactEvery {
		return nil
	}
	facts := slices.Collect(j.overlay.Live())
	before := len(facts)
	if facts = j.prune(facts); long || len(facts) < before {
		batch, err := j.entry(facts, true)
		if err != nil {
			return err
		}
		if err := j.Store.Write(ctx, namespace, batch); err != nil {
			return err
		}
		j.apply(j.head+1, facts, true)
	}
	j.tidied = j.Now()
	return nil
}

func (j *Journal) prune(facts []fact.Fact) []fact.Fact {
	var ends []int64
	oldest := j.horizon()
	undescribed := j.Now().Unix() - describedSeconds
	facts = slices.DeleteFunc(facts, func(f fact.Fact) bool {
		role := f.What.Value().Role
		if f.Until <= oldest || f.Until <= undescribed && !role.Holds() && role != fact.Route {
			return true
		}
		if !f.Open() {
			ends = append(ends, f.Until)
		}
		return false
	})
	if len(ends) <= j.Limit {
		return facts
	}
	slices.Sort(ends)
	return slices.DeleteFunc(facts, func(f fact.Fact) bool { return f.Until <= ends[len(ends)-j.Limit-1] })
}
