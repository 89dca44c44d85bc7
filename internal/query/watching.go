package query

import "github.com/svcmap/svcmap/internal/servicemap"

// Tier is the number in a node's property tier, if it has one.
func Tier(node *servicemap.Node) (tier int, known bool) {
	tier = tierOf(node.Properties["tier"]...)
	return tier, tier != noTier
}
