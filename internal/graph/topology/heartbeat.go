package topology

import "github.com/svcmap/svcmap/messages"

// AgentGapSeconds is how long an agent's silence is a gap. After that its machine is taken to be gone.
const AgentGapSeconds = 3600

// Later reports whether an agent's report follows another, which may be nil. Within a second, its last words do.
func Later(a, b *messages.Heartbeat) bool {
	return b == nil || a.Time > b.Time || a.Time == b.Time && a.Interval < b.Interval
}
