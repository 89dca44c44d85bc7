package pebblestore

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if err := cmp.Or(ctx.Err(), rules.ValidateNames(namespace, id)); err != nil {
		return nil, err
	}
	space := rules.SpaceOf(namespace, id)
	values := make([][]byte, len(keys))
	err := s.read(space.Range(sinks.Range{}), func(iterator *pebble.Iterator) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			// With the default comparer the prefix is the whole key, and this seek uses the Bloom filters.
			if iterator.SeekPrefixGE(space.Key(keys[i])) {
				values[i], err = currentValue(iterator)
			} else {
				err = iterator.Error()
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (page sinks.Page, err error) {
	if err := cmp.Or(ctx.Err(), rules.ValidateScan(namespace, id, limit)); err != nil || rules.IsEmpty(keys) {
		return page, err
	}
	space := rules.SpaceOf(namespace, id)
	err = s.read(space.Range(keys), func(iterator *pebble.Iterator) (err error) {
		page, err = readPage(iterator, len(space), limit)
		return err
	})
	return page, err
}

func readPage(iterator *pebble.Iterator, prefixSize, limit int) (page sinks.Page, err error) {
	size := 0
	for iterator.First(); iterator.Valid(); iterator.Next() {
		key := bytes.Clone(iterator.Key()[prefixSize:])
		if len(page.Entries) == limit || size >= rules.PageBytes {
			page.Next = key
			break
		}
		value, err := currentValue(iterator)
		if err != nil {
			return sinks.Page{}, err
		}
		page.Entries = append(page.Entries, sinks.Entry{Key: key, Value: value})
		size += len(value)
	}
	return page, nil
}

func (s *Store) read(keys sinks.Range, visit func(*pebble.Iterator) error) error {
	s.lifetime.RLock()
	defer s.lifetime.RUnlock()
	if s.db == nil {
		return s.absence
	}
	iterator, err := s.db.iterate(keys)
	if err != nil {
		return err
	}
	return cmp.Or(visit(iterator), iterator.Close())
}

func currentValue(iterator *pebble.Iterator) ([]byte, error) {
	raw, err := iterator.ValueAndErr()
	if err != nil {
		return nil, err
	}
	stored, err := parseStored(raw)
	return stored.Value, err
}
