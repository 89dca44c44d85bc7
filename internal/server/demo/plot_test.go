package demo

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/simulator"
)

func TestBothFaultsAreYoungAtTheStartAndRecur(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := time.UnixMilli(rapid.Int64Range(1.7e12, 2.5e12).Draw(t, "start"))
		plot := plotFor(start)
		require.Greater(t, start.Sub(plot.Deploy), 25*time.Minute)
		for _, fault := range []simulator.Fault{plot.Failing, plot.Slow} {
			require.WithinRange(t, fault.Start, start.Add(-4*time.Minute), start.Add(-2*time.Minute))
			require.True(t, fault.ActiveAt(start.Add(4*time.Minute)))
			require.False(t, fault.ActiveAt(start.Add(6*time.Minute)))
			require.True(t, fault.ActiveAt(start.Add(28*time.Minute)))
		}
		var deploys []string
		for _, marker := range append(plot.markers(start.Add(-time.Hour), start), plot.markers(start, start.Add(28*time.Minute))...) {
			deploys = append(deploys, marker.Service+" "+marker.Time.Sub(plot.Failing.Start).String())
		}
		require.Equal(t, []string{"recommendations 0s", "recommendations 8m0s", "recommendations 28m0s"}, deploys[1:])
	})
}
