package postgres

import (
	"bytes"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

const (
	// sampleBytes is how much of the table an estimate reads. Large values lie outside it, and only their length is read.
	sampleBytes = 32 << 20
	sampleSQL   = "SELECT key, length(key) + length(value) FROM svcmap_entries TABLESAMPLE SYSTEM ($1) REPEATABLE (1)"
)

type sampled struct {
	Key  []byte
	Size int64
}

// Sizes implements sinks.Engine, from a random sample of the table's pages.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) ([]int64, error) {
	table, err := s.number(ctx, "SELECT pg_relation_size('svcmap_entries')")
	if err != nil {
		return nil, err
	}
	share := sampleBytes / float64(max(table, sampleBytes))
	rows, err := query(ctx, s.reader, pgx.RowToStructByPos[sampled], sampleSQL, 100*share)
	slices.SortFunc(rows, func(a, b sampled) int { return bytes.Compare(a.Key, b.Key) })
	sums := make([]int64, len(rows)+1)
	for i, row := range rows {
		sums[i+1] = sums[i] + row.Size
	}
	before := func(key []byte) int64 {
		i, _ := slices.BinarySearchFunc(rows, key, func(row sampled, key []byte) int { return bytes.Compare(row.Key, key) })
		return sums[i]
	}
	sizes := make([]int64, len(spans))
	for i, span := range spans {
		flat := rules.Flat(span)
		sizes[i] = int64(float64(max(before(flat.To)-before(flat.From), 0)) / share)
	}
	return sizes, err
}

// Usage implements sinks.Engine. PostgreSQL does not tell how much room its disk has.
func (s *Store) Usage(ctx context.Context) (sinks.Usage, error) {
	used, err := s.number(ctx, "SELECT pg_total_relation_size('svcmap_entries')")
	return sinks.Usage{Used: used, Free: -1}, err
}

func (s *Store) number(ctx context.Context, sql string) (n int64, err error) {
	err = s.call(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, sql).Scan(&n) })
	return n, err
}
