package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/storage/admin"
)

const (
	// behindSeconds is well above the lag of a cluster that keeps up, whose rounds and commits come every second.
	behindSeconds = 5
	// leastBacklog keeps a few messages on a quiet topic from counting as a backlog.
	leastBacklog = 100
)

// diagnose names the last stage that is in trouble, since that holds up all those before it.
func (c *Cluster) diagnose(inCluster bool) HoldUp {
	if !inCluster {
		return HoldUp{"consul", "This member is out of touch with Consul, so it holds no actors and cannot see the others."}
	}
	for _, m := range c.Members {
		if m.CutOff && m.Address == c.AnsweredBy {
			return HoldUp{"member", "This member is cut off from its peers. They have its work until it can reach them again."}
		}
	}
	for _, m := range c.Members {
		if !m.Reachable && !m.missing() && !m.CutOff {
			detail := fmt.Sprintf("Member %s does not answer. Its work waits until it does, or is taken over.", m.Address)
			return HoldUp{"member", detail}
		}
	}
	if c.StoreError != "" {
		return HoldUp{"store", "The store does not answer: " + c.StoreError}
	}
	if c.StoreRefusal != "" {
		return HoldUp{"store", "New records are refused: " + c.StoreRefusal + ". " + admin.RoomAdvice}
	}
	if len(c.HeldLanes) > 0 {
		const format = "A fault holds up the lane %s, and the others go on. `svcmap cluster retry` tries again at once."
		return HoldUp{"lane", fmt.Sprintf(format, c.HeldLanes[0].Lane)}
	}
	outOfCredit := slices.ContainsFunc(c.Members, func(m Member) bool { return m.Reachable && m.CreditUsed >= m.CreditLimit })
	if outOfCredit || c.AsOf == nil || c.LagSeconds > behindSeconds {
		return c.diagnoseRounds()
	}
	for _, t := range c.Topics {
		if holdUp, found := t.diagnose(); found {
			return holdUp
		}
	}
	return HoldUp{"none", "Nothing is holding things up."}
}

func (c *Cluster) diagnoseRounds() HoldUp {
	if c.throttledSeconds > 0.5 {
		return HoldUp{"throttle", "Writes are waiting for --write-rate."}
	}
	slowest := ""
	for _, phase := range slices.Sorted(maps.Keys(c.phaseSeconds)) {
		if c.phaseSeconds[phase] > c.phaseSeconds[slowest] {
			slowest = phase
		}
	}
	switch slowest {
	case "":
		return HoldUp{"rounds", "The map is behind, and no phase ended in the last second. That is usual during a backfill; otherwise the members' logs say why."}
	case "persist":
		return HoldUp{slowest, "The rounds are behind, and spend most of their time writing. The store needs to be faster, or spread over more databases."}
	default:
		return HoldUp{slowest, fmt.Sprintf("The rounds are behind, and spend most of their time in the phase %q.", slowest)}
	}
}

func (t Topic) diagnose() (_ HoldUp, found bool) {
	name := cmp.Or(t.Region, t.Topic)
	switch {
	case t.Disconnected > 0:
		return HoldUp{"brokers", fmt.Sprintf("The brokers of %s do not answer: %s", name, cmp.Or(t.Error, "not connected yet"))}, true
	case t.Paused > 0:
		return HoldUp{"store", fmt.Sprintf("Reading %s is paused until the store takes its writes.", name)}, true
	case float64(t.Lag) > max(leastBacklog, behindSeconds*t.MessagesPerSecond):
		return HoldUp{"source", fmt.Sprintf("Reading %s is %d messages behind, and the later stages keep up. More members, up to one for each partition, read faster.", name, t.Lag)}, true
	}
	return HoldUp{}, false
}
