package pebblestore

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// maxPointDeletes is how many keys of a range are deleted one by one. Each range tombstone slows every read until it
// is compacted away, so only the rest of a larger range gets one.
const maxPointDeletes = 4096

// fewPointDeletes takes its place on a nearly full disk, because Pebble needs no room to drop the files that a range
// tombstone covers.
const fewPointDeletes = 16

func (d *database) applyAll(namespace string, batches []sinks.Batch) error {
	for _, batch := range batches {
		// After a failure, all that is applied stays in memory.
		if err := d.fuse.err(); err != nil {
			return err
		}
		if err := d.apply(rules.SpaceOf(namespace, batch.ID), batch); err != nil {
			return err
		}
	}
	return nil
}

// apply changes the database without syncing it. Only the committer sees the change until sync.
func (d *database) apply(space rules.Space, batch sinks.Batch) (err error) {
	apply, err := rules.ShouldApply(batch, func(key []byte) (rules.Stored, error) { return d.latest(space.Key(key)) })
	if !apply {
		return err
	}
	changes := d.pebble.NewBatchWithSize(encodedSize(space, batch))
	defer func() { err = cmp.Or(err, changes.Close()) }()
	if err := d.addDeletes(changes, space, batch.Deletes); err != nil {
		return err
	}
	if d.fuse.short.Load() && !changes.Empty() {
		d.deleted = append(d.deleted, space.Range(sinks.Range{}))
	}
	var key, value []byte
	for _, put := range batch.Puts {
		key = append(append(key[:0], space...), put.Key...)
		value = appendStored(value[:0], rules.Stored{Value: put.Value, Token: rules.TokenFor(batch, put)})
		if err := changes.Set(key, value, nil); err != nil {
			return err
		}
	}
	return changes.Commit(pebble.NoSync)
}

func encodedSize(space rules.Space, batch sinks.Batch) int {
	const framing = 16
	size := framing + len(batch.Token)
	for _, put := range batch.Puts {
		size += framing + len(space) + len(put.Key) + len(put.Value)
	}
	return size
}

func (d *database) latest(key []byte) (rules.Stored, error) {
	raw, closer, err := d.pebble.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return rules.Stored{}, nil
	}
	if err != nil {
		return rules.Stored{}, err
	}
	stored, err := parseStored(raw)
	return stored, cmp.Or(err, closer.Close())
}

func (d *database) addDeletes(changes *pebble.Batch, space rules.Space, deletes []sinks.Range) (err error) {
	ranges := make([]sinks.Range, 0, len(deletes))
	for _, keys := range deletes {
		if rules.IsSingle(keys) {
			err = cmp.Or(err, changes.Delete(space.Key(keys.From), nil))
		} else if !rules.IsEmpty(keys) {
			ranges = append(ranges, keys)
		}
	}
	if err != nil || len(ranges) == 0 {
		return err
	}
	// Seeks in rising order are cheap, and most of these ranges hold nothing.
	slices.SortFunc(ranges, func(a, b sinks.Range) int { return bytes.Compare(a.From, b.From) })
	iterator, err := d.pebble.NewIter(&pebble.IterOptions{LowerBound: space, UpperBound: sinks.Prefix(space).To})
	if err != nil {
		return err
	}
	points := maxPointDeletes
	if d.fuse.short.Load() {
		points = fewPointDeletes
	}
	for _, keys := range ranges {
		if err = deleteRange(changes, iterator, space.Range(keys), points); err != nil {
			break
		}
	}
	return cmp.Or(err, iterator.Close())
}

func deleteRange(changes *pebble.Batch, iterator *pebble.Iterator, keys sinks.Range, points int) error {
	// The limit keeps the iterator from wading through the tombstones that lie beyond the range.
	state := iterator.SeekGEWithLimit(keys.From, keys.To)
	for count := 0; state == pebble.IterValid && rules.Contains(keys, iterator.Key()); count++ {
		if count == points {
			return changes.DeleteRange(iterator.Key(), keys.To, nil)
		}
		if err := changes.Delete(iterator.Key(), nil); err != nil {
			return err
		}
		state = iterator.NextWithLimit(keys.To)
	}
	return iterator.Error()
}
