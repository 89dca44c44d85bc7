package admit_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/admit"
)

func TestEachWayOutGivesThePlaceBack(t *testing.T) {
	fault := errors.New("fault")
	var noCredit error
	limits := admit.Limits{Patience: time.Minute, StoreTimeout: time.Microsecond}
	gate := admit.NewGate(limits, func(context.Context) error { return noCredit })
	sound := func() error { return nil }
	stalled := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for range admit.PlacesPerCore*runtime.GOMAXPROCS(0) + 1 {
		noCredit = fault
		require.ErrorIs(t, gate.Take(t.Context(), nil, nil), admit.ErrBusy)
		noCredit = nil
		require.Equal(t, fault, gate.Take(t.Context(), func() error { return fault }, nil))
		require.ErrorIs(t, gate.Take(t.Context(), sound, stalled), admit.ErrUnavailable)
		require.NoError(t, gate.Take(t.Context(), sound, func(context.Context) error { return nil }))
	}
}
