package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

const (
	writeArguments = "($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, false)"
	writeSQL       = "CALL svcmap_write" + writeArguments
	pooledWriteSQL = "CALL svcmap_write_pooled" + writeArguments
)

// Write implements sinks.Store.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if err := rules.ValidateWrite(namespace, batches); err != nil || len(batches) == 0 {
		return err
	}
	var conflicted bool
	err := s.call(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		conflicted, err = s.applyWithReceipt(ctx, conn, namespace, batches)
		return explainRefusal(err)
	})
	if err == nil && conflicted {
		return sinks.ErrConflict
	}
	s.noteRefusal(err)
	return err
}

func (a *arguments) apply(ctx context.Context, conn *pgx.Conn) (conflicted bool, err error) {
	sql := writeSQL
	if behindPooler(conn) {
		sql = pooledWriteSQL
	}
	rows, err := send(ctx, conn, sql, a.list())
	if err != nil {
		return false, err
	}
	return pgx.CollectOneRow(rows, pgx.RowTo[bool])
}

// arguments are those of svcmap_write.
type arguments struct {
	locks                     []int64
	tokens, putTokens         byteaArray
	conditions, deletes, puts pairs
}

// pairs is two parallel arrays, and where each batch's part of them ends.
type pairs struct {
	ends        []int
	left, right byteaArray
}

// byteaArray is encoded without the reflection that a plain slice would take for each element.
type byteaArray = pgtype.FlatArray[[]byte]

func (p *pairs) add(left, right []byte) {
	p.left = append(p.left, left)
	p.right = append(p.right, right)
}

func (a *arguments) sections() []*pairs {
	return []*pairs{&a.conditions, &a.deletes, &a.puts}
}

func (a *arguments) add(space rules.Space, batch sinks.Batch) {
	a.locks = append(a.locks, int64(xxh3.Hash(space)>>1))
	a.tokens = append(a.tokens, orNull(batch.Token))
	for _, condition := range batch.If {
		a.conditions.add(space.Key(condition.Key), condition.Value)
	}
	for _, keys := range batch.Deletes {
		flat := space.Range(keys)
		a.deletes.add(flat.From, flat.To)
	}
	// One INSERT may not change a row twice.
	for _, put := range rules.LastPuts(batch.Puts) {
		a.puts.add(space.Key(put.Key), put.Value)
		a.putTokens = append(a.putTokens, orNull(rules.TokenFor(batch, put)))
	}
	for _, section := range a.sections() {
		section.ends = append(section.ends, len(section.left))
	}
}

// addReceipt must come first. No other write has the receipt's row, so it needs no lock.
func (a *arguments) addReceipt(space rules.Space, swap sinks.Batch) {
	a.add(space, swap)
	a.locks = nil
	a.tokens[0] = []byte{0}
}

func (a *arguments) list() []any {
	slices.Sort(a.locks)
	list := []any{slices.Compact(a.locks), a.tokens}
	for _, section := range a.sections() {
		list = append(list, section.ends, section.left, section.right)
	}
	return append(list, a.putTokens)
}

func orNull(token string) []byte { return append([]byte(nil), token...) }
