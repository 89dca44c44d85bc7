package servicemap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpellingsOfATier(t *testing.T) {
	for _, text := range []string{"2", "T2", "tier-2", "Tier 2", "2.0", "02", "2 (important)"} {
		assert.Equal(t, 2, TierOf(text), text)
	}
	assert.Equal(t, 0, TierOf("3", "0", "gold"))
	assert.Equal(t, NoTier, TierOf("gold", ""))
}
