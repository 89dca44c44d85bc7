// Package metered reports a store's work as Prometheus metrics.
package metered

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/sinks"
)

// Store is a sinks.Store that measures the one beneath it.
type Store struct {
	sinks.Store
	operations, bytes  *prometheus.CounterVec
	seconds, batchSize *prometheus.HistogramVec
}

// New wraps a store, and registers its svcmap_store_* metrics.
// Their label is store_namespace because Kubernetes scrapers attach a namespace label of their own.
func New(inner sinks.Store, registerer prometheus.Registerer) (*Store, error) {
	store := &Store{
		Store: inner,
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "svcmap_store_operations_total", Help: "Calls to the store, by result: ok, conflict, canceled or error.",
		}, []string{"store_namespace", "operation", "result"}),
		bytes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "svcmap_store_bytes_total", Help: "Bytes of the values written and read, before compression.",
		}, []string{"store_namespace", "operation"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "svcmap_store_operation_seconds", Help: "How long calls to the store took.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 3, 12),
		}, []string{"store_namespace", "operation"}),
		batchSize: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "svcmap_store_batch_changes", Help: "Puts and deletes in each batch sent to the store.",
			Buckets: prometheus.ExponentialBuckets(1, 4, 9),
		}, []string{"store_namespace"}),
	}
	for _, metric := range []prometheus.Collector{store.operations, store.bytes, store.seconds, store.batchSize} {
		if err := registerer.Register(metric); err != nil {
			return nil, err
		}
	}
	return store, nil
}

// Write implements sinks.Store.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	size := 0
	for _, batch := range batches {
		size += valueBytes(batch.Puts)
		s.batchSize.WithLabelValues(label(namespace)).Observe(float64(len(batch.Puts) + len(batch.Deletes)))
	}
	start := time.Now()
	err := s.Store.Write(ctx, namespace, batches...)
	s.record(namespace, "write", start, size, err)
	return err
}

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	start := time.Now()
	values, err := s.Store.Get(ctx, namespace, id, keys...)
	size := 0
	for _, value := range values {
		size += len(value)
	}
	s.record(namespace, "get", start, size, err)
	return values, err
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	start := time.Now()
	page, err := s.Store.Scan(ctx, namespace, id, keys, limit)
	s.record(namespace, "scan", start, valueBytes(page.Entries), err)
	return page, err
}

func (s *Store) record(namespace, operation string, start time.Time, size int, err error) {
	namespace = label(namespace)
	s.seconds.WithLabelValues(namespace, operation).Observe(time.Since(start).Seconds())
	s.operations.WithLabelValues(namespace, operation, result(err)).Inc()
	if err == nil {
		s.bytes.WithLabelValues(namespace, operation).Add(float64(size))
	}
}

func result(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, sinks.ErrConflict):
		return "conflict"
	case errors.Is(err, context.Canceled):
		return "canceled"
	default:
		return "error"
	}
}

func valueBytes(entries []sinks.Entry) (size int) {
	for _, entry := range entries {
		size += len(entry.Value)
	}
	return size
}

// label exists because the client library panics on text that is not UTF-8.
func label(namespace string) string {
	return strings.ToValidUTF8(namespace, "?")
}
