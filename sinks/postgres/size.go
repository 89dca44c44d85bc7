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

	// A span with fewer rows than fewRows in the sample would be far off, so up to countedRows of it are read instead.
	fewRows, countedRows = 16, 256
	countSQL             = `SELECT rows, bytes
		FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS r(low, high, place),
		LATERAL (SELECT count(*) AS rows, coalesce(sum(size), 0) AS bytes FROM (
			SELECT length(key) + length(value) AS size FROM svcmap_entries
			WHERE key >= r.low AND key < r.high ORDER BY key LIMIT $3) AS hit) AS total
		ORDER BY place`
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
	return s.estimate(ctx, spans, sampleBytes/float64(max(table, sampleBytes)))
}

func (s *Store) estimate(ctx context.Context, spans []sinks.Span, share float64) ([]int64, error) {
	rows, err := query(ctx, s.reader, pgx.RowToStructByPos[sampled], sampleSQL, 100*share)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b sampled) int { return bytes.Compare(a.Key, b.Key) })
	sums := make([]int64, len(rows)+1)
	for i, row := range rows {
		sums[i+1] = sums[i] + row.Size
	}
	before := func(key []byte) int {
		i, _ := slices.BinarySearchFunc(rows, key, func(row sampled, key []byte) int { return bytes.Compare(row.Key, key) })
		return i
	}
	sizes := make([]int64, len(spans))
	var small []int
	for i, span := range spans {
		flat := rules.Flat(span)
		first := before(flat.From)
		end := before(flat.To)
		sizes[i] = int64(float64(max(sums[end]-sums[first], 0)) / share)
		if share < 1 && end-first < fewRows {
			small = append(small, i)
		}
	}
	return sizes, s.count(ctx, spans, small, sizes)
}

// count corrects the sizes of the chosen spans.
func (s *Store) count(ctx context.Context, spans []sinks.Span, chosen []int, sizes []int64) error {
	if len(chosen) == 0 {
		return nil
	}
	var bounds pairs
	for _, i := range chosen {
		flat := rules.Flat(spans[i])
		bounds.add(flat.From, flat.To)
	}
	type counted struct{ Rows, Bytes int64 }
	counts, err := query(ctx, s.reader, pgx.RowToStructByPos[counted], countSQL, bounds.left, bounds.right, countedRows)
	for place, count := range counts {
		if i := chosen[place]; count.Rows < countedRows || count.Bytes > sizes[i] {
			sizes[i] = count.Bytes
		}
	}
	return err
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
