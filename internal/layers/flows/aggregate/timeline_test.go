package aggregate

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

func anyClaims(t *rapid.T, label string) []*messages.Tenure {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *messages.Tenure {
		from := rapid.Int64Range(0, 500).Draw(t, "from")
		return &messages.Tenure{From: from, Until: from + rapid.Int64Range(1, 60).Draw(t, "span"), Holder: rapid.StringMatching("[abc]").Draw(t, "holder")}
	}), 0, 6).Draw(t, label)
}

func (t Timeline) at(second int64) string {
	return t.Throughout(topology.Stretch{From: second, Until: second + 1}).GetHolder()
}

// claimants lists who claims a second.
func claimants(claims []*messages.Tenure, second int64) map[string]bool {
	holders := map[string]bool{}
	for _, c := range claims {
		if c.From <= second && second < c.Until {
			holders[c.Holder] = true
		}
	}
	return holders
}

func TestAnAddressIsPresumedOnlyWhereItsNeighboursInTimeAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		claims := anyClaims(t, "claims")
		second := rapid.Int64Range(0, 600).Draw(t, "second")
		nearest := map[string]bool{}
		for _, step := range []int64{-1, 1} {
			var found map[string]bool
			for at := second; len(found) == 0 && at >= 0 && at <= 600; at += step {
				found = claimants(claims, at)
			}
			for holder := range found {
				nearest[holder] = true
			}
		}
		shown, presumed := FromRecords(claims)
		if len(nearest) == 1 {
			require.True(t, nearest[presumed.at(second)])
		} else {
			require.Empty(t, presumed.at(second))
		}
		if holder := shown.at(second); holder != "" {
			require.True(t, nearest[holder])
			require.Less(t, len(claimants(claims, second)), 2)
		}
	})
}

func TestATimelineIsFilledOnlyInItsGaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, _ := FromRecords(anyClaims(t, "first"))
		other, _ := FromRecords(anyClaims(t, "other"))
		second := rapid.Int64Range(0, 600).Draw(t, "second")
		want := first.at(second)
		if want == "" {
			want = other.at(second)
		}
		require.Equal(t, want, first.Or(other).at(second))
	})
}
