// Package conformance is the one test suite that every engine and wrapper passes.
package conformance

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
)

// Run checks a store against the contract, and closes it. Each check keeps to namespaces of its own.
func Run(t *testing.T, store sinks.Store) {
	t.Helper()
	for _, check := range []struct {
		name string
		run  func(subject)
	}{
		{"Model", agreesWithModel},
		{"Names", namesStayApart},
		{"Tokens", tokensMakeRepeatsHarmless},
		{"Paging", pagesCoverTheRange},
		{"WideDelete", wideRangesAreDeleted},
		{"LargeValues", largeValuesRoundTrip},
		{"Invalid", invalidCallsChangeNothing},
		{"Canceled", canceledCallsFail},
		{"OneCreator", oneWriterFindsAKeyAbsent},
		{"Counter", noUpdateIsLost},
		{"Crossing", crossingWritesDoNotDeadlock},
		{"Instant", readsAreNeverTorn},
		{"Closed", closedStoreFails},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(subject{T: t, store: store, namespace: check.name}) })
	}
}

// id is the one that a check uses unless it needs several.
const id = "id"

type subject struct {
	*testing.T
	store     sinks.Store
	namespace string
}

func (s subject) write(batch sinks.Batch) error {
	batch.ID = id
	return s.store.Write(s.Context(), s.namespace, batch)
}

func (s subject) put(entries ...sinks.Entry) {
	s.Helper()
	require.NoError(s, s.write(sinks.Batch{Puts: entries}))
}

func (s subject) get(key string) []byte {
	s.Helper()
	values, err := s.store.Get(s.Context(), s.namespace, id, []byte(key))
	require.NoError(s, err)
	return values[0]
}

func (s subject) all(id string) (entries []sinks.Entry) {
	s.Helper()
	for entry, err := range sinks.All(s.Context(), s.store, s.namespace, id, sinks.Range{}) {
		require.NoError(s, err)
		entries = append(entries, entry)
	}
	return entries
}

// Pairs makes entries of alternating keys and values. An empty value becomes nil, which in a condition means absent.
func Pairs(texts ...string) (entries []sinks.Entry) {
	for i := 0; i+1 < len(texts); i += 2 {
		entries = append(entries, sinks.Entry{Key: []byte(texts[i]), Value: append([]byte(nil), texts[i+1]...)})
	}
	return entries
}

// Noise is bytes that do not compress.
func Noise(seed byte, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise) // It never fails.
	return noise
}
