package postgres

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

const (
	getSQL = `SELECT (SELECT value FROM svcmap_entries WHERE key = wanted.key)
		FROM unnest($1::bytea[]) WITH ORDINALITY AS wanted(key, place) ORDER BY place`

	// The values past the page's size come as NULL, and are not fetched from disk.
	scanSQL = `SELECT key, CASE WHEN sum(length(value)) OVER earlier - length(value) < $4 THEN value END
		FROM svcmap_entries WHERE key >= $1 AND key < $2
		WINDOW earlier AS (ORDER BY key ROWS UNBOUNDED PRECEDING) ORDER BY key LIMIT $3`
)

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if err := rules.ValidateNames(namespace, id); err != nil {
		return nil, err
	}
	return query(ctx, s, pgx.RowTo[[]byte], getSQL, rules.SpaceOf(namespace, id).Keys(keys))
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	if err := rules.ValidateScan(namespace, id, limit); err != nil {
		return sinks.Page{}, err
	}
	space := rules.SpaceOf(namespace, id)
	flat := space.Range(keys)
	entries, err := query(ctx, s, scanEntry, scanSQL, flat.From, flat.To, min(limit, math.MaxInt-1)+1, rules.PageBytes)
	for i := range entries {
		entries[i].Key = entries[i].Key[len(space):]
		if i == limit || entries[i].Value == nil {
			return sinks.Page{Entries: entries[:i], Next: entries[i].Key}, nil
		}
	}
	return sinks.Page{Entries: entries}, err
}

func scanEntry(row pgx.CollectableRow) (entry sinks.Entry, err error) {
	err = row.Scan(&entry.Key, &entry.Value)
	return entry, err
}

func query[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) (result []T, err error) {
	err = s.call(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		rows, err := conn.Query(ctx, sql, args...)
		if err == nil {
			result, err = pgx.CollectRows(rows, scan)
		}
		return err
	})
	return result, err
}
