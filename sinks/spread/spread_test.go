package spread

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

func open(t *testing.T, parts ...sinks.Engine) *Store {
	store, err := Open(t.Context(), parts...)
	require.NoError(t, err)
	return store
}

func TestConformance(t *testing.T) {
	conformance.RunEngine(t, open(t, memory.New(), memory.New(), memory.New()))
}

func TestPlacesNeverChange(t *testing.T) {
	store := open(t, memory.New(), memory.New(), memory.New())
	places := ""
	for id := range 24 {
		places += fmt.Sprint(store.place(fmt.Sprint(id)))
	}
	require.Equal(t, "001212000011121022201002", places)
}

func TestAChangedListIsRefused(t *testing.T) {
	a := memory.New()
	b := memory.New()
	fresh := memory.New()
	foreign := memory.New()
	open(t, a, b)
	open(t, memory.New(), foreign)
	for message, parts := range map[string][]sinks.Engine{
		"database 1 of 2 was set up as 2 of 2":       {b, a},
		"database 1 of 1 was set up as 1 of 2":       {a},
		"database 1 of 3 was set up as 1 of 2":       {a, b, fresh},
		"database 2 of 3 was set up as 1 of 2":       {fresh, a, b},
		"database 2 of 2 was set up as 1 of 2":       {a, a},
		"database 2 of 2 is empty":                   {a, fresh},
		"databases 1 and 2 were never used together": {a, foreign},
		"never used together":                        {fresh, b},
	} {
		_, err := Open(t.Context(), parts...)
		require.ErrorIs(t, err, ErrChanged)
		require.ErrorContains(t, err, message)
	}
	open(t, a, b)
	open(t, fresh) // A refusal stamped nothing.
}

func TestMembersFinishAnInterruptedSetUpTogether(t *testing.T) {
	first := memory.New()
	second := sinktest.WrapEngine(memory.New())
	second.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return sinktest.FailBefore })
	_, err := Open(t.Context(), first, second)
	require.ErrorIs(t, err, sinktest.ErrInjected)
	second.FailWrites(nil)
	var members errgroup.Group
	for range 8 {
		members.Go(func() error { _, err := Open(t.Context(), first, second); return err })
	}
	require.NoError(t, members.Wait())
}
