package kafka

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/messages"
)

// longestGap, in seconds, keeps one record with a wild time from marking years as incomplete.
const longestGap = 14 * 24 * 3600

// position is how far a reader has got in one partition.
type position struct {
	messages.KafkaPosition
	partition int32
	// claim has the stored value as Before.
	claim source.Claim
	moved bool
	// behind says that the last fetch left messages waiting.
	behind bool
	// id is the topic's, as far as it is stored.
	id identity
	// mirrored is the feed's later position in another cluster, until it has been looked for in this one.
	mirrored *position
}

// gap is a span of record time, in Unix seconds, in which records were lost.
type gap struct{ from, to int64 }

// loadPositions reads the stored positions. A partition that was never read has an unknown one.
func (r *reader) loadPositions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	stored, err := r.storedPositions(ctx)
	if err != nil {
		return err
	}
	r.positions = map[int32]*position{}
	for _, partition := range r.share {
		p := r.ownPosition(stored, partition)
		if p == nil {
			p = &position{partition: partition, claim: source.Claim{Name: r.claimName(partition)}}
			p.Next = unknownPosition
		}
		p.mirrored = r.mirroredPosition(stored, partition)
		r.positions[partition] = p
		r.state.stored(partition, p.Next)
	}
	return nil
}

// learnIDs stores the ids that a position lacks, though no message may come. Else it would fit a later topic.
func (r *reader) learnIDs(ctx context.Context) error {
	for _, p := range r.positions {
		if p.Next != unknownPosition && p.id.with(r.id) != p.id {
			p.moved = true
			if err := r.begin(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// claims returns the changes of the positions that moved.
func (r *reader) claims() (source.Claims, error) {
	claims := source.Claims{Group: r.Name}
	for _, partition := range r.share {
		if p := r.positions[partition]; p.moved {
			p.id = p.id.with(r.id)
			p.ClusterId = p.id.cluster
			p.TopicId = p.id.topic[:]
			p.Region = r.Region
			p.Written = max(r.env.Now().UnixMilli(), p.Written+1)
			var err error
			if p.claim.After, err = proto.Marshal(p); err != nil {
				return claims, err
			}
			claims.Changes = append(claims.Changes, p.claim)
		}
	}
	return claims, nil
}

// fetchFrom is the offset of the landmark, if there is one, so that it is checked before anything is read.
func (p *position) fetchFrom() int64 {
	if p.Last != nil {
		return p.Last.Offset
	}
	return p.Next
}

func (p *position) moveTo(next int64) {
	p.Next = next
	p.moved = true
}

// closeGap returns the gap that ends with a record of this time.
func (p *position) closeGap(at int64) gap {
	p.InGap = false
	if p.RecordTime == 0 {
		return gap{at, at}
	}
	to := max(p.RecordTime, at)
	return gap{max(min(p.RecordTime, at), to-longestGap), to}
}
