package markers_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/markers"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

func TestMarkers(t *testing.T) {
	store := memory.New()
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	add := func(after time.Duration, service, text string) {
		require.NoError(t, markers.Add(t.Context(), store, servicemap.Marker{Time: start.Add(after), Service: service, Text: text}, start.Add(after)))
	}
	list := func(length time.Duration, service string, limit int) (texts string) {
		found, err := markers.List(t.Context(), store, start, start.Add(length), service, limit)
		require.NoError(t, err)
		for _, marker := range found.Markers {
			texts += marker.Text
		}
		return texts + map[bool]string{true: "+"}[found.More]
	}
	add(0, "web", "a")
	add(0, "web", "a")
	add(time.Second, "", "b")
	add(time.Minute, "db", "c")
	assert.Equal(t, "cba", list(time.Hour, "", 3))
	assert.Equal(t, "cb+", list(time.Hour, "", 2))
	assert.Equal(t, "ba", list(time.Minute, "", 9))
	assert.Equal(t, "cb", list(time.Hour, "DB", 9))
	assert.Empty(t, list(0, "", 9))
	add(markers.Kept+2*time.Second, "", "d")
	assert.Equal(t, "dc", list(2*markers.Kept, "", 9))
}

func TestADayTakesOnlySoMany(t *testing.T) {
	store := memory.New()
	day := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	add := func(after time.Duration, text string) error {
		return markers.Add(t.Context(), store, servicemap.Marker{Time: day.Add(after), Text: text}, day)
	}
	require.NoError(t, add(0, "first"))
	page, err := store.Scan(t.Context(), markers.Namespace, "0", sinks.Range{}, 1)
	require.NoError(t, err)
	copies := sinks.Batch{ID: "0"}
	for i := range markers.MaxADay - 2 {
		copies.Puts = append(copies.Puts, sinks.Entry{Key: []byte(string(page.Entries[0].Key) + strconv.Itoa(i)), Value: page.Entries[0].Value})
	}
	require.NoError(t, store.Write(t.Context(), markers.Namespace, copies))

	assert.NoError(t, add(24*time.Hour-time.Millisecond, "last"))
	assert.ErrorIs(t, add(time.Hour, "one more"), markers.ErrDayFull)
	assert.NoError(t, add(0, "first"), "a repeat")
	assert.NoError(t, add(24*time.Hour, "the next day"))
	assert.NoError(t, add(-time.Millisecond, "the day before"))
}
