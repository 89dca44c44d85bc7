package backup

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
)

// interrupted does something once, just before the deletions that wait are read.
type interrupted struct {
	sinks.Store
	once func()
}

func (i *interrupted) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	if once := i.once; once != nil && bytes.HasPrefix(keys.From, []byte(deferredAt)) {
		i.once = nil
		once()
	}
	return i.Store.Scan(ctx, namespace, id, keys, limit)
}

func TestABlobThatIsDeletedDuringABackupGoesWithItsReference(t *testing.T) {
	s := inMemory(t)
	refer := func(name string) {
		require.NoError(t, s.store.Write(t.Context(), "refs", sinks.Batch{ID: "0", Puts: conformance.Pairs("blob", name)}))
	}
	require.NoError(t, s.files.Put(t.Context(), "old", []byte("content")))
	require.NoError(t, s.files.Put(t.Context(), "new", []byte("content")))
	refer("old")
	shared := &interrupted{Store: s.store, once: func() {
		refer("new")
		require.NoError(t, s.files.Delete(t.Context(), "old"))
	}}
	s.files.Shared = shared
	from, err := Open(bytes.NewReader(s.backup()))
	require.NoError(t, err)
	require.Nil(t, shared.once)

	copied := inMemory(t)
	require.NoError(t, from.CopyTo(t.Context(), copied.store, copied.files))
	all := copied.contents()
	require.Contains(t, all, all[`{"refs" "0"} "blob"`])
}
