package journal

import (
	"net/netip"
	"testing"
	"unique"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

func FuzzStoredChange(f *testing.F) {
	for role := range fact.Role(8) {
		seed := fact.Fact{What: unique.Make(fact.Statement{Source: "a", Service: "web", Role: role, Port: 80}), From: 1, Until: fact.Forever}
		if role.Holds() {
			seed.Address = netip.MustParseAddr("10.0.0.1")
		}
		stored, err := encode([]fact.Fact{seed, seed}, true)
		require.NoError(f, err)
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		facts, complete, err := decode(stored)
		if err != nil {
			return
		}
		stored, err = encode(facts, complete)
		require.NoError(t, err)
		again, _, err := decode(stored)
		require.NoError(t, err)
		require.Equal(t, facts, again)
	})
}
