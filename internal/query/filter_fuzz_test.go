package query

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

func FuzzParseFilter(f *testing.F) {
	f.Add("tier=1\nTier == 2\nowner!=\nzone != a=b")
	f.Fuzz(func(t *testing.T, text string) {
		terms := strings.Split(text, "\n")
		filter, err := ParseFilter(terms)
		if err != nil {
			return
		}
		values := 0
		for i, c := range filter {
			require.NotEmpty(t, c.Property)
			require.False(t, slices.ContainsFunc(filter[:i], func(o Condition) bool {
				return o.Negated == c.Negated && strings.EqualFold(o.Property, c.Property)
			}), "one name and sign make one condition")
			values += len(c.Values)
		}
		require.Equal(t, len(terms), values, "no term is lost")
	})
}

func FuzzParseLayers(f *testing.F) {
	f.Add("Network, ipc trace,")
	f.Fuzz(func(t *testing.T, list string) {
		layers, _ := ParseLayers(list)
		for _, layer := range layers {
			require.Less(t, layer, calls.Layer(calls.Layers))
			require.Contains(t, strings.ToLower(list), layer.String())
		}
	})
}
