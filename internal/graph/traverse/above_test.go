package traverse_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/traverse"
)

func TestAbove(t *testing.T) {
	graph := traverse.Graph{"web": {"a", "x"}, "a": {"fine"}, "fine": {"b"}, "b": {"b"}, "x": {"y"}, "y": {"x"}}
	require.Equal(t, map[string]bool{"web": true, "a": true, "fine": true}, graph.Above([]string{"a", "b", "x", "y"}))
}
