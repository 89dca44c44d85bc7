package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/feeds/source"
)

const claimPrefix = "kafka/"

// claimName holds the ids that the brokers gave when the partition was first read. It stays when they give more.
func (r *reader) claimName(partition int32) string {
	return fmt.Sprintf("%s%s/%s/%x/%d", claimPrefix, r.id.cluster, r.Name, r.id.topic, partition)
}

// storedPositions returns those of all the topics that have had this name, in any cluster.
func (r *reader) storedPositions(ctx context.Context) (all []*position, err error) {
	claims, err := r.source.ClaimedUnder(ctx, r.Name, claimPrefix)
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		p, err := r.decodePosition(claim)
		if err != nil {
			return nil, fmt.Errorf("read the position %s: %w", claim.Name, err)
		}
		if p != nil {
			all = append(all, p)
		}
	}
	return all, nil
}

// decodePosition returns nil for the position of a topic with another name.
func (r *reader) decodePosition(claim source.Claim) (*position, error) {
	// A cluster's id may hold a slash, so the name is read from its end.
	parts := strings.Split(strings.TrimPrefix(claim.Name, claimPrefix), "/")
	n := len(parts)
	if n < 4 || parts[n-3] != r.Name {
		return nil, nil
	}
	topic, err := hex.DecodeString(parts[n-2])
	if err != nil {
		return nil, err
	}
	partition, err := strconv.ParseInt(parts[n-1], 10, 32)
	if err != nil {
		return nil, err
	}
	p := &position{partition: int32(partition), claim: claim}
	if err := proto.Unmarshal(claim.Before, p); err != nil {
		return nil, err
	}
	p.id.cluster = cmp.Or(p.ClusterId, strings.Join(parts[:n-3], "/"))
	copy(p.id.topic[:], topic)
	copy(p.id.topic[:], p.TopicId)
	return p, nil
}

// ownPosition returns the latest position that can be this partition's, or nil.
func (r *reader) ownPosition(stored []*position, partition int32) *position {
	// Once an earlier topic is known by its id, a position with none is that topic's too, or older still.
	replaced := slices.ContainsFunc(stored, func(p *position) bool {
		return p.id.cluster == r.id.cluster && p.id.contradicts(r.id)
	})
	return latest(stored, func(p *position) bool {
		// Without a cluster's id, only the region tells the clusters apart.
		elsewhere := p.id.cluster != r.id.cluster && p.Written != 0 && p.Region != r.Region
		return p.partition == partition && !p.id.contradicts(r.id) && !elsewhere && (p.id.hasTopic() || !replaced)
	})
}

// mirroredPosition returns where this feed last was, if that is in another cluster.
func (r *reader) mirroredPosition(stored []*position, partition int32) *position {
	last := latest(stored, func(p *position) bool {
		return p.partition == partition && p.Written != 0 && p.Region == r.Region
	})
	if last == nil || last.Last == nil || !differ(last.id.cluster, r.id.cluster) {
		return nil
	}
	return last
}

func latest(stored []*position, wanted func(*position) bool) (found *position) {
	for _, p := range stored {
		if wanted(p) && (found == nil || compareAge(p, found) > 0) {
			found = p
		}
	}
	return found
}

// compareAge goes by the records where format 1, which noted no time of writing, stored both.
func compareAge(a, b *position) int {
	return cmp.Or(cmp.Compare(a.Written, b.Written), cmp.Compare(a.RecordTime, b.RecordTime), cmp.Compare(a.Next, b.Next))
}
