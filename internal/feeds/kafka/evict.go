package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// clientID ties a member of a consumer group to a member of the cluster.
func clientID(address string) string { return "svcmap@" + address }

// evictDeparted takes those who leave the cluster out of the group, until the context ends. Consul misses a member in
// half the time that brokers allow. One that is alive after all just joins again.
func (m *membership) evictDeparted(ctx context.Context, admin *kgo.Client) {
	var known []string
	for {
		changed := m.env.Member.ViewChanged()
		// A member that is itself out of the cluster knows nothing of the others.
		if view := m.env.Member.View(); slices.Contains(view.Members, view.Self) {
			departed := slices.DeleteFunc(known, func(address string) bool { return slices.Contains(view.Members, address) })
			known = view.Members
			if len(departed) > 0 {
				if err := m.evict(ctx, admin, departed); err != nil {
					m.logger.Debug("a departed member keeps its partitions until its session ends", "error", err)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (m *membership) evict(ctx context.Context, admin *kgo.Client, addresses []string) error {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	groups, err := kadm.NewClient(admin).DescribeGroups(ctx, m.Group)
	if err != nil {
		return err
	}
	for _, member := range groups[m.Group].Members {
		if !slices.ContainsFunc(addresses, func(address string) bool { return member.ClientID == clientID(address) }) {
			continue
		}
		// Brokers before Kafka 2.4 read MemberID, and later ones Members.
		request := kmsg.NewPtrLeaveGroupRequest()
		request.Group = m.Group
		request.MemberID = member.MemberID
		request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: member.MemberID}}
		if _, err := request.RequestWith(ctx, admin); err != nil {
			return err
		}
	}
	return nil
}
