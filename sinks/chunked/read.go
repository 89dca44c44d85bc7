package chunked

import (
	"context"
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	return s.fetch(ctx, namespace, id, keys, make([]int, len(keys)))
}

// fetch reads the heads and the pieces in one Get, so that no write comes between them. The counts of pieces start as
// a guess, and it reads again with larger ones if they fell short.
func (s *Store) fetch(ctx context.Context, namespace, id string, keys [][]byte, counts []int) ([][]byte, error) {
	for {
		wanted := s.heads.Keys(keys)
		for i, key := range keys {
			for index := range counts[i] {
				wanted = append(wanted, pieceKey(key, index))
			}
		}
		stored, err := s.inner.Get(ctx, namespace, id, wanted...)
		if err != nil {
			return nil, err
		}
		if heads, pieces := stored[:len(keys)], stored[len(keys):]; !raiseCounts(counts, heads) {
			return assembleAll(keys, heads, pieces, counts)
		}
	}
}

func raiseCounts(counts []int, heads [][]byte) (raised bool) {
	for i, head := range heads {
		if needed := pieceCount(head); needed > counts[i] {
			counts[i] = needed
			raised = true
		}
	}
	return raised
}

func assembleAll(keys, heads, pieces [][]byte, counts []int) (values [][]byte, err error) {
	values = make([][]byte, len(keys))
	for i, head := range heads {
		if values[i], err = assemble(head, pieces[:counts[i]]); err != nil {
			return nil, fmt.Errorf("%w: key %q", err, keys[i])
		}
		pieces = pieces[counts[i]:]
	}
	return values, nil
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	page, err := s.inner.Scan(ctx, namespace, id, s.heads.Range(keys), limit)
	if err != nil {
		return sinks.Page{}, err
	}
	page = trim(page)
	if page.Next != nil {
		page.Next = page.Next[len(s.heads):]
	}
	page.Entries, err = s.expand(ctx, namespace, id, page.Entries)
	return page, err
}

// trim ends a page of heads where the values that they stand for fill it.
func trim(page sinks.Page) sinks.Page {
	size := 0
	for i, entry := range page.Entries {
		if size >= rules.PageBytes {
			return sinks.Page{Entries: page.Entries[:i], Next: entry.Key}
		}
		size += chunkedLength(entry.Value)
	}
	return page
}

func (s *Store) expand(ctx context.Context, namespace, id string, heads []sinks.Entry) ([]sinks.Entry, error) {
	entries := make([]sinks.Entry, len(heads))
	var keys [][]byte
	var places, counts []int
	for i, head := range heads {
		entries[i] = sinks.Entry{Key: head.Key[len(s.heads):], Value: head.Value[1:]}
		if head.Value[0] != tagPlain {
			keys = append(keys, entries[i].Key)
			places = append(places, i)
			counts = append(counts, pieceCount(head.Value))
		}
	}
	if len(keys) == 0 {
		return entries, nil
	}
	values, err := s.fetch(ctx, namespace, id, keys, counts)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		entries[place].Value = values[i]
	}
	// A large value may have been deleted since its head was scanned.
	return slices.DeleteFunc(entries, func(entry sinks.Entry) bool { return entry.Value == nil }), nil
}
