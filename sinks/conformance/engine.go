package conformance

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
)

// RunEngine is Run, and before it the checks of what only engines do.
func RunEngine(t *testing.T, engine sinks.Engine) {
	t.Helper()
	for name, check := range map[string]func(subject, sinks.Engine){
		"Spaces":   spacesAreListed,
		"Export":   copiesKeepTokens,
		"Sizes":    sizesAreNear,
		"Snapshot": snapshotsShowOneInstant,
		"Hold":     snapshotsHoldWrites,
	} {
		t.Run(name, func(t *testing.T) { check(subject{T: t, store: engine, namespace: name}, engine) })
	}
	Run(t, engine)
}

func spacesAreListed(s subject, engine sinks.Engine) {
	var want []sinks.Space
	for _, namespace := range []string{"Spaces", "Spaces\x00", "Spaces\xff"} {
		for _, id := range []string{"", "1", "10", "\xff", "\x00"} {
			require.NoError(s, engine.Write(s.Context(), namespace, sinks.Batch{ID: id, Puts: Pairs("\x00", "v", "\xff", "v")}))
			want = append(want, sinks.Space{Namespace: namespace, ID: id})
		}
	}
	got, err := engine.Spaces(s.Context())
	require.NoError(s, err)
	require.Subset(s, got, want)
}

func copiesKeepTokens(s subject, engine sinks.Engine) {
	fenced := sinks.Batch{Token: "t\xff", If: Pairs("c", ""), Puts: Pairs("a", "1", "b", "2", "c", "3", "e", "4", "f", "5")}
	require.NoError(s, s.write(fenced))
	space := sinks.Space{Namespace: s.namespace, ID: id}
	ranges := []sinks.Range{sinks.Only([]byte("a")), sinks.Prefix([]byte("bb")), {From: []byte("c"), To: []byte("f")}}
	want := Pairs("a", "1", "c", "3", "e", "4")
	want[1].Token = fenced.Token
	for limit, page := range map[int]sinks.Page{1: {Entries: want[:1], Next: want[1].Key}, 2: {Entries: want[:2], Next: want[2].Key}, 3: {Entries: want}} {
		got, err := engine.Export(s.Context(), space, ranges, limit)
		require.NoError(s, err)
		require.Equal(s, page, got)
	}
	s.namespace = "Exported"
	s.put(want...)
	require.NoError(s, s.write(fenced))
	require.Nil(s, s.get("b"), "the copy knows the batch for a repeat")
}

func sizesAreNear(s subject, engine sinks.Engine) {
	const each = 100_000
	for i := range byte(30) {
		s.put(sinks.Entry{Key: []byte{'a' + min(i/10, 1), i}, Value: Noise(i, each)})
	}
	span := func(prefix string) sinks.Span {
		return sinks.Span{Space: sinks.Space{Namespace: s.namespace, ID: id}, Keys: sinks.Prefix([]byte(prefix))}
	}
	sizes, err := engine.Sizes(s.Context(), []sinks.Span{span("a"), span("b"), span(""), span("z")})
	require.NoError(s, err)
	require.InEpsilonSlice(s, []int64{10 * each, 20 * each, 30 * each}, sizes[:3], 0.25)
	require.Zero(s, sizes[3])
	usage, err := engine.Usage(s.Context())
	require.NoError(s, err)
	require.Greater(s, usage.Used, int64(25*each))
}

// A writer counts through the ids in turn, so at any instant no id is ahead of an earlier one, or two behind the first.
func snapshotsShowOneInstant(s subject, engine sinks.Engine) {
	const ids = 8
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for n := 0; ctx.Err() == nil && err == nil; n++ {
			err = engine.Write(s.Context(), s.namespace, sinks.Batch{ID: fmt.Sprint(n % ids), Puts: Pairs("n", fmt.Sprint(n/ids+1))})
		}
		return err
	})
	for range 10 {
		view, err := engine.Snapshot(s.Context(), nil)
		require.NoError(s, err)
		var counts [ids]int
		for i := range counts {
			values, err := view.Get(s.Context(), s.namespace, fmt.Sprint(i), []byte("n"))
			require.NoError(s, err)
			_, _ = fmt.Sscan(string(values[0]), &counts[i]) // An absent key is 0.
			require.True(s, counts[i] <= counts[max(i-1, 0)] && counts[i] >= counts[0]-1, counts)
			time.Sleep(time.Millisecond)
		}
		require.ErrorIs(s, view.Write(s.Context(), s.namespace, sinks.Batch{Puts: Pairs("k", "v")}), sinks.ErrInvalid)
		require.NoError(s, view.Close())
	}
	stop()
	require.NoError(s, writer.Wait())
}

func snapshotsHoldWrites(s subject, engine sinks.Engine) {
	written := make(chan error, 1)
	view, err := engine.Snapshot(s.Context(), func() error {
		go func() { written <- s.write(sinks.Batch{Puts: Pairs("k", "v")}) }()
		time.Sleep(50 * time.Millisecond)
		require.Empty(s, written)
		return nil
	})
	require.NoError(s, err)
	require.NoError(s, <-written)
	s.store = view
	require.Nil(s, s.get("k"))
	require.NoError(s, view.Close())
	_, err = engine.Snapshot(s.Context(), func() error { return sinks.ErrConflict })
	require.ErrorIs(s, err, sinks.ErrConflict)
}
