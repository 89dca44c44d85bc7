package journal_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAJournalGoesOnInAStoreThatWentBack(t *testing.T) {
	first := pod("first", 1, epoch)
	lost := pod("lost", 2, epoch)
	replica := newWorld(t)
	require.NoError(t, replica.join().sees(first).Release(t.Context()))
	w := newWorld(t)
	m := w.join().sees(first).sees(first, lost)

	w.Store = replica.Store
	require.NoError(t, m.Reread(t.Context()))
	w.now += 60
	m.step()
	w.now += 60
	m.sees(first, lost, pod("new", 3, epoch))
	for _, reader := range []*member{m, w.join()} {
		holders := []string{reader.holder(1, w.now), reader.holder(2, w.now), reader.holder(3, w.now)}
		require.Equal(t, []string{"first", "lost", "new"}, holders)
	}
}
