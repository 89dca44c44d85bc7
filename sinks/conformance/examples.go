package conformance

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
)

func namesStayApart(s subject) {
	names := []string{"", "a", "ab", "b", "a\x00", "\x00", "\x01a", "\xff", "a/b", strings.Repeat("\xff", sinks.MaxNameSize)}
	each := func(visit func(in subject, id string, own []sinks.Entry)) {
		for _, s.namespace = range names {
			for _, id := range names {
				label := fmt.Sprintf("%q %q", s.namespace, id)
				visit(s, id, Pairs("\x00", label, "b", label, "\xff\xff", label))
			}
		}
	}
	each(func(in subject, id string, own []sinks.Entry) {
		require.NoError(s, s.store.Write(s.Context(), in.namespace, sinks.Batch{ID: id, Deletes: []sinks.Range{{}}, Puts: own}))
	})
	each(func(in subject, id string, own []sinks.Entry) { require.Equal(s, own, in.all(id)) })
}

func tokensMakeRepeatsHarmless(s subject) {
	first := sinks.Batch{Token: "first\x00\xff", If: Pairs("fence", ""), Puts: Pairs("fence", "1", "data", "old")}
	require.NoError(s, s.write(first))
	s.put(Pairs("data", "new")...)
	require.NoError(s, s.write(first))
	require.Equal(s, "new", string(s.get("data")), "a repeat changes nothing")

	rival := first
	rival.Token = "rival"
	require.ErrorIs(s, s.write(rival), sinks.ErrConflict)
	s.put(Pairs("fence", "1")...)
	require.ErrorIs(s, s.write(first), sinks.ErrConflict, "writing the fence forgets its token")
}

func (s subject) putNumbered(count int) (entries []sinks.Entry) {
	for i := range count {
		entries = append(entries, Pairs(fmt.Sprintf("%05d", i), fmt.Sprint(i))...)
	}
	s.put(entries...)
	return entries
}

func pagesCoverTheRange(s subject) {
	entries := s.putNumbered(2500)
	require.Equal(s, entries, s.all(id))
	page, err := s.store.Scan(s.Context(), s.namespace, id, sinks.Prefix([]byte("001")), math.MaxInt)
	require.NoError(s, err)
	require.Equal(s, sinks.Page{Entries: entries[100:200]}, page)
}

func wideRangesAreDeleted(s subject) {
	entries := s.putNumbered(6000)
	require.NoError(s, s.write(sinks.Batch{
		Deletes: []sinks.Range{{From: entries[1].Key, To: entries[5999].Key}}, Puts: entries[5000:5001],
	}))
	require.Equal(s, []sinks.Entry{entries[0], entries[5000], entries[5999]}, s.all(id))
}

func largeValuesRoundTrip(s subject) {
	entries := []sinks.Entry{
		{Key: make([]byte, sinks.MaxKeySize), Value: Noise(1, 300_000)},
		{Key: []byte("a"), Value: Noise(2, 10<<20)},
		{Key: []byte("b"), Value: bytes.Repeat([]byte("compressible"), 500_000)},
		{Key: []byte("c"), Value: []byte("small")},
		{Key: append([]byte("d"), Noise(3, sinks.MaxKeySize-1)...), Value: Noise(4, 255<<10)},
	}
	s.put(entries...)
	require.True(s, slices.EqualFunc(entries, s.all(id), sameEntry))
	require.True(s, bytes.Equal(entries[1].Value, s.get("a")))
	require.NoError(s, s.write(sinks.Batch{If: entries[:1], Puts: Pairs("a", "shrunk")}))
	require.Equal(s, "shrunk", string(s.get("a")))
}

func sameEntry(a, b sinks.Entry) bool {
	return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value)
}

func invalidCallsChangeNothing(s subject) {
	good := sinks.Batch{ID: id, Puts: Pairs("k", "v")}
	for name, bad := range map[string]sinks.Batch{
		"empty key":       {Puts: Pairs("", "v")},
		"empty value":     {Puts: Pairs("k", "")},
		"empty condition": {If: []sinks.Entry{{Key: []byte("k"), Value: []byte{}}}},
		"long key":        {Puts: Pairs(strings.Repeat("k", 4*sinks.MaxKeySize), "v")},
		"long id":         {ID: strings.Repeat("i", sinks.MaxNameSize+1)},
		"fence not put":   {Token: "t", If: Pairs("fence", ""), Puts: good.Puts},
	} {
		require.ErrorIs(s, s.store.Write(s.Context(), s.namespace, good, bad), sinks.ErrInvalid, name)
	}
	require.NoError(s, s.store.Write(s.Context(), s.namespace))
	require.Empty(s, s.all(id))
	_, err := s.store.Scan(s.Context(), s.namespace, id, sinks.Range{}, 0)
	require.ErrorIs(s, err, sinks.ErrInvalid)
}

func canceledCallsFail(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	s.requireAllFail(ctx, context.Canceled)
}

func closedStoreFails(s subject) {
	require.NoError(s, s.store.Close())
	s.requireAllFail(s.Context(), sinks.ErrClosed)
	require.NoError(s, s.store.Close())
}

func (s subject) requireAllFail(ctx context.Context, want error) {
	require.ErrorIs(s, s.store.Write(ctx, s.namespace, sinks.Batch{Puts: Pairs("k", "v")}), want)
	_, err := s.store.Get(ctx, s.namespace, id, []byte("k"))
	require.ErrorIs(s, err, want)
	_, err = s.store.Scan(ctx, s.namespace, id, sinks.Range{}, 1)
	require.ErrorIs(s, err, want)
}
