package memory

import (
	"math"
	"unsafe"

	"github.com/tidwall/btree"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// table is the sorted map of one id.
type table struct {
	rows btree.Map[string, *row]
}

type row struct {
	sinks.Entry
	token string
}

// ordered views a key as a string, which the tree compares inline. The contract says that keys never change.
func ordered(key []byte) string {
	return unsafe.String(unsafe.SliceData(key), len(key)) //nolint:gosec // See above.
}

func (t *table) get(key []byte) rules.Stored {
	if found, ok := t.rows.Get(ordered(key)); ok {
		return rules.Stored{Value: found.Value, Token: found.token}
	}
	return rules.Stored{}
}

func (t *table) write(batch sinks.Batch) error {
	apply, err := rules.ShouldApply(batch, func(key []byte) (rules.Stored, error) { return t.get(key), nil })
	if !apply {
		return err
	}
	for _, keys := range batch.Deletes {
		for _, entry := range t.scan(keys, math.MaxInt).Entries {
			t.rows.Delete(ordered(entry.Key))
		}
	}
	for _, put := range batch.Puts {
		t.rows.Set(ordered(put.Key), &row{sinks.Entry{Key: put.Key, Value: put.Value}, rules.TokenFor(batch, put)})
	}
	return nil
}

func (t *table) scan(keys sinks.Range, limit int) (page sinks.Page) {
	t.rows.Ascend(ordered(keys.From), func(_ string, found *row) bool {
		switch {
		case !rules.Contains(keys, found.Key):
			return false
		case len(page.Entries) == limit:
			page.Next = found.Key
			return false
		}
		page.Entries = append(page.Entries, found.Entry)
		return true
	})
	return page
}
