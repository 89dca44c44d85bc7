package yamlcheck_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/svcmap/svcmap/internal/base/yamlcheck"
)

func check(t *testing.T, text string, values int) error {
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	return yamlcheck.New(values).Check(document.Content[0])
}

func TestAnchorsCountAsWhatTheyExpandTo(t *testing.T) {
	const nineteen = "[&a [x, y], &b [*a, *a], [*b]]"
	assert.NoError(t, check(t, nineteen, 19))
	assert.ErrorContains(t, check(t, nineteen, 18), "anchors expand too far")
	assert.EqualError(t, check(t, "a:\n  &b [*b]", 99), `line 2: the anchor "b" contains itself`)
}

func TestKeys(t *testing.T) {
	var keys strings.Builder
	for i := range yamlcheck.MaxKeys {
		fmt.Fprintf(&keys, "k%d: v\n", i)
	}
	assert.NoError(t, check(t, keys.String(), 1<<20))
	assert.ErrorContains(t, check(t, keys.String()+"last: v", 1<<20), "more than 5000 keys")
	assert.EqualError(t, check(t, "- a: 1\n- a: 1\n  a: 2", 99), `line 3: the key "a" is given twice`)
}
