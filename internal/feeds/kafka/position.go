package kafka

import (
	"context"
	"fmt"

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
}

// gap is a span of record time, in Unix seconds, in which records were lost.
type gap struct{ from, to int64 }

// loadPositions reads the stored positions. A partition that was never read has an unknown one.
func (r *reader) loadPositions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	names := make([]string, len(r.share))
	for i, partition := range r.share {
		names[i] = fmt.Sprintf("kafka/%s/%s/%x/%d", r.id.cluster, r.Name, r.id.topic, partition)
	}
	values, err := r.source.Claimed(ctx, r.Name, names...)
	if err != nil {
		return err
	}
	r.positions = map[int32]*position{}
	for i, partition := range r.share {
		p := &position{partition: partition, claim: source.Claim{Name: names[i], Before: values[i]}}
		if err := proto.Unmarshal(values[i], p); err != nil {
			return fmt.Errorf("read the position of partition %d: %w", partition, err)
		}
		if values[i] == nil {
			p.Next = unknownPosition
		}
		r.positions[partition] = p
		r.state.stored(partition, p.Next)
	}
	return nil
}

// claims returns the changes of the positions that moved.
func (r *reader) claims() (source.Claims, error) {
	claims := source.Claims{Group: r.Name}
	for _, partition := range r.share {
		if p := r.positions[partition]; p.moved {
			var err error
			if p.claim.After, err = proto.Marshal(p); err != nil {
				return claims, err
			}
			claims.Changes = append(claims.Changes, p.claim)
		}
	}
	return claims, nil
}

func (p *position) moveTo(next int64) { p.Next, p.moved = next, true }

// closeGap returns the gap that ends with a record of this time.
func (p *position) closeGap(at int64) gap {
	p.InGap = false
	if p.RecordTime == 0 {
		return gap{at, at}
	}
	to := max(p.RecordTime, at)
	return gap{max(min(p.RecordTime, at), to-longestGap), to}
}
