package decide

import "github.com/svcmap/svcmap/internal/graph/topology"

// seconds is a stretch of one period, in a form that merges. Zero is none.
type seconds uint32

const (
	periodSeconds = topology.WindowsPerPeriod * topology.WindowSeconds
	secondBits    = 15
	secondMask    = 1<<secondBits - 1
	allSeconds    = 1<<(2*secondBits) - 1
)

func startOf(p topology.Period) int64 { return int64(p) * periodSeconds }

func stretchOf(p topology.Period) topology.Stretch {
	return topology.Stretch{From: startOf(p), Until: startOf(p + 1)}
}

// secondsOf counts the start back from the period's end, so that both bounds merge by their maximum.
func secondsOf(s topology.Stretch, p topology.Period) seconds {
	return seconds(startOf(p+1)-s.From)<<secondBits | seconds(s.Until-startOf(p))
}

func (s seconds) with(other seconds) seconds {
	return max(s&^secondMask, other&^secondMask) | max(s&secondMask, other&secondMask)
}

func (s seconds) in(p topology.Period) topology.Stretch {
	return topology.Stretch{From: startOf(p+1) - int64(s>>secondBits), Until: startOf(p) + int64(s&secondMask)}
}
