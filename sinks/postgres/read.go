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

	exportSQL = `SELECT key, CASE WHEN sum(length(value)) OVER earlier - length(value) < $4 THEN value END, token
		FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS r(low, high, place),
			LATERAL (SELECT * FROM svcmap_entries WHERE key >= r.low AND key < r.high ORDER BY key LIMIT $3) AS hit
		WINDOW earlier AS (ORDER BY place, key ROWS UNBOUNDED PRECEDING) ORDER BY place, key LIMIT $3`

	// Each step skips a space, which ends after two names that follow their lengths.
	spacesSQL = `WITH RECURSIVE firsts(key) AS (
			(SELECT key FROM svcmap_entries ORDER BY key LIMIT 1)
			UNION ALL
			SELECT (SELECT e.key FROM svcmap_entries e
				WHERE e.key >= substr(f.key, 1, 2 + get_byte(f.key, 0) + get_byte(f.key, 1 + get_byte(f.key, 0))) || '\x01'::bytea
				ORDER BY e.key LIMIT 1)
			FROM firsts f WHERE f.key IS NOT NULL)
		SELECT key FROM firsts WHERE key IS NOT NULL`
)

// reader runs a call on a connection of the pool, or on that of a snapshot.
type reader func(ctx context.Context, run func(context.Context, *pgx.Conn) error) error

// Get implements sinks.Store.
func (r reader) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if err := rules.ValidateNames(namespace, id); err != nil {
		return nil, err
	}
	return query(ctx, r, pgx.RowTo[[]byte], getSQL, rules.SpaceOf(namespace, id).Keys(keys))
}

// Scan implements sinks.Store.
func (r reader) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	if err := rules.ValidateScan(namespace, id, limit); err != nil {
		return sinks.Page{}, err
	}
	space := rules.SpaceOf(namespace, id)
	flat := space.Range(keys)
	entries, err := query(ctx, r, scanEntry, scanSQL, flat.From, flat.To, min(limit, math.MaxInt-1)+1, rules.PageBytes)
	return pageOf(space, entries, limit), err
}

// Export implements sinks.Engine.
func (r reader) Export(ctx context.Context, at sinks.Space, ranges []sinks.Range, limit int) (sinks.Page, error) {
	if err := rules.ValidateScan(at.Namespace, at.ID, limit); err != nil {
		return sinks.Page{}, err
	}
	space := rules.SpaceOf(at.Namespace, at.ID)
	var bounds pairs
	for _, keys := range ranges {
		flat := space.Range(keys)
		bounds.add(flat.From, flat.To)
	}
	entries, err := query(ctx, r, exportEntry, exportSQL, bounds.left, bounds.right, min(limit, math.MaxInt-1)+1, rules.PageBytes)
	return pageOf(space, entries, limit), err
}

// Spaces implements sinks.View.
func (r reader) Spaces(ctx context.Context) ([]sinks.Space, error) {
	spaces, err := query(ctx, r, func(row pgx.CollectableRow) (sinks.Space, error) {
		var key []byte
		if err := row.Scan(&key); err != nil {
			return sinks.Space{}, err
		}
		return rules.SpaceIn(key)
	}, spacesSQL)
	return withoutReceipts(spaces), err
}

func pageOf(space rules.Space, entries []sinks.Entry, limit int) sinks.Page {
	for i := range entries {
		entries[i].Key = entries[i].Key[len(space):]
		if i == limit || entries[i].Value == nil {
			return sinks.Page{Entries: entries[:i], Next: entries[i].Key}
		}
	}
	return sinks.Page{Entries: entries}
}

func exportEntry(row pgx.CollectableRow) (entry sinks.Entry, err error) {
	var token []byte
	err = row.Scan(&entry.Key, &entry.Value, &token)
	entry.Token = string(token)
	return entry, err
}

func scanEntry(row pgx.CollectableRow) (entry sinks.Entry, err error) {
	err = row.Scan(&entry.Key, &entry.Value)
	return entry, err
}

func query[T any](ctx context.Context, call reader, scan pgx.RowToFunc[T], sql string, args ...any) (result []T, err error) {
	err = call(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return read(ctx, conn, sql, args, func(rows pgx.Rows) (err error) {
			result, err = pgx.CollectRows(rows, scan)
			return err
		})
	})
	return result, err
}
