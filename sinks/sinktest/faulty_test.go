package sinktest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

func TestConformance(t *testing.T) { conformance.Run(t, sinktest.Wrap(memory.New())) }

func TestFailures(t *testing.T) {
	for fault, want := range map[sinktest.Fault]string{sinktest.FailBefore: "", sinktest.FailAfter: "v"} {
		store := sinktest.Wrap(memory.New())
		store.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return fault })
		require.ErrorIs(t, store.Write(t.Context(), "n", sinks.Batch{Puts: conformance.Pairs("k", "v")}), sinktest.ErrInjected)
		values, err := store.Get(t.Context(), "n", "", []byte("k"))
		require.NoError(t, err)
		require.Equal(t, want, string(values[0]))
	}
}

func TestStallAndSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := sinktest.Wrap(memory.New())
		start := time.Now()
		store.Slow(time.Second)
		time.AfterFunc(time.Minute, store.Stall())
		require.NoError(t, store.Write(t.Context(), "n"))
		require.Equal(t, 61*time.Second, time.Since(start))
	})
}
