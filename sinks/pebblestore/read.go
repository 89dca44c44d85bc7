package pebblestore

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// reader runs visit on an iterator over a flat range, of the live database or of a snapshot.
type reader func(keys sinks.Range, visit func(*pebble.Iterator) error) error

// Get implements sinks.Store.
func (r reader) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if err := cmp.Or(ctx.Err(), rules.ValidateNames(namespace, id)); err != nil {
		return nil, err
	}
	space := rules.SpaceOf(namespace, id)
	values := make([][]byte, len(keys))
	err := r(space.Range(sinks.Range{}), func(iterator *pebble.Iterator) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			// With the default comparer the prefix is the whole key, and this seek uses the Bloom filters.
			if iterator.SeekPrefixGE(space.Key(keys[i])) {
				var stored rules.Stored
				stored, err = current(iterator)
				values[i] = stored.Value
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
func (r reader) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (page sinks.Page, err error) {
	if err := cmp.Or(ctx.Err(), rules.ValidateScan(namespace, id, limit)); err != nil || rules.IsEmpty(keys) {
		return page, err
	}
	space := rules.SpaceOf(namespace, id)
	err = r(space.Range(keys), func(iterator *pebble.Iterator) (err error) {
		filler := pager{prefixSize: len(space), limit: limit}
		err = filler.fill(iterator)
		page = filler.Page
		return err
	})
	return page, err
}

// Export implements sinks.Engine.
func (r reader) Export(ctx context.Context, at sinks.Space, ranges []sinks.Range, limit int) (sinks.Page, error) {
	if err := cmp.Or(ctx.Err(), rules.ValidateScan(at.Namespace, at.ID, limit)); err != nil {
		return sinks.Page{}, err
	}
	space := rules.SpaceOf(at.Namespace, at.ID)
	filler := pager{prefixSize: len(space), limit: limit, tokens: true}
	err := r(space.Range(sinks.Range{}), func(iterator *pebble.Iterator) (err error) {
		for i := 0; i < len(ranges) && err == nil && filler.Next == nil; i++ {
			if flat := space.Range(ranges[i]); !rules.IsEmpty(flat) {
				iterator.SetBounds(flat.From, flat.To)
				err = filler.fill(iterator)
			}
		}
		return err
	})
	return filler.Page, err
}

// Spaces implements sinks.View.
func (r reader) Spaces(ctx context.Context) (spaces []sinks.Space, err error) {
	err = r(sinks.Range{}, func(iterator *pebble.Iterator) (err error) {
		spaces, err = rules.Spaces(func(from []byte) ([]byte, error) {
			if !iterator.SeekGE(from) {
				return nil, iterator.Error()
			}
			return iterator.Key(), ctx.Err()
		})
		return err
	})
	return spaces, err
}

type pager struct {
	sinks.Page
	prefixSize, limit, size int
	tokens                  bool
}

func (p *pager) fill(iterator *pebble.Iterator) error {
	for iterator.First(); iterator.Valid(); iterator.Next() {
		key := bytes.Clone(iterator.Key()[p.prefixSize:])
		if len(p.Entries) == p.limit || p.size >= rules.PageBytes {
			p.Next = key
			break
		}
		stored, err := current(iterator)
		if err != nil {
			return err
		}
		if !p.tokens {
			stored.Token = ""
		}
		p.Entries = append(p.Entries, sinks.Entry{Key: key, Value: stored.Value, Token: stored.Token})
		p.size += len(stored.Value)
	}
	return iterator.Error()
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

func current(iterator *pebble.Iterator) (rules.Stored, error) {
	raw, err := iterator.ValueAndErr()
	if err != nil {
		return rules.Stored{}, err
	}
	return parseStored(raw)
}
