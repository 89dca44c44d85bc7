// Package chunked stores large values as compressed pieces, in the same batch as the rest.
package chunked

import (
	"context"
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Store is a sinks.Store that gives no value over 256 KiB to the one beneath it.
type Store struct {
	inner sinks.Store
	heads rules.Space
}

// New wraps a store. What is written through the wrapper must be read through it.
func New(inner sinks.Store) *Store {
	return &Store{inner: inner, heads: rules.Space{headSpace}}
}

// Close closes the store beneath.
func (s *Store) Close() error { return s.inner.Close() }

// Write implements sinks.Store.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if err := rules.ValidateWrite(namespace, batches); err != nil {
		return err
	}
	encoded := make([]sinks.Batch, len(batches))
	for i, batch := range batches {
		if slices.ContainsFunc(batch.Puts, func(put sinks.Entry) bool { return len(put.Value) > maxValue }) {
			return fmt.Errorf("%w: a value has more than %d bytes", sinks.ErrInvalid, maxValue)
		}
		encoded[i] = s.encode(batch)
	}
	return s.inner.Write(ctx, namespace, encoded...)
}

func (s *Store) encode(batch sinks.Batch) sinks.Batch {
	encoded := sinks.Batch{
		ID: batch.ID, Token: batch.Token,
		Deletes: make([]sinks.Range, 0, 2*len(batch.Deletes)+len(batch.Puts)),
		Puts:    make([]sinks.Entry, 0, len(batch.Puts)),
	}
	for _, condition := range batch.If {
		if condition.Value != nil {
			condition.Value = headOf(condition.Value)
		}
		encoded.If = append(encoded.If, sinks.Entry{Key: s.heads.Key(condition.Key), Value: condition.Value})
	}
	for _, keys := range batch.Deletes {
		encoded.Deletes = append(encoded.Deletes, s.heads.Range(keys), piecesIn(keys))
	}
	for _, put := range rules.LastPuts(batch.Puts) {
		// The old value may have had pieces. Reading first would race with other writers, and cost more.
		encoded.Deletes = append(encoded.Deletes, piecesOf(put.Key))
		encoded.Puts = appendPieces(append(encoded.Puts, sinks.Entry{Key: s.heads.Key(put.Key), Value: headOf(put.Value)}), put)
	}
	return encoded
}

func appendPieces(puts []sinks.Entry, put sinks.Entry) []sinks.Entry {
	if len(put.Value) <= maxInline {
		return puts
	}
	for i, plain := range slices.Collect(slices.Chunk(put.Value, pieceSize)) {
		puts = append(puts, sinks.Entry{Key: pieceKey(put.Key, i), Value: packPiece(plain)})
	}
	return puts
}
