package servicemap

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

// NoTier sorts after every tier.
const NoTier = math.MaxInt32

// TierOf reads the number in values such as "1", "T1" and "tier-1". Of several, the most critical counts.
func TierOf(values ...string) int {
	tier := NoTier
	for _, value := range values {
		number, _, _ := strings.Cut(strings.TrimFunc(value, func(r rune) bool { return !unicode.IsDigit(r) }), ".")
		if n, err := strconv.Atoi(number); err == nil {
			tier = min(tier, n)
		}
	}
	return tier
}

// Tier is the number in the node's property tier, if it has one.
func (n *Node) Tier() (tier int, known bool) {
	tier = TierOf(n.Properties["tier"]...)
	return tier, tier != NoTier
}
