package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// misfit is why a position is in doubt.
type misfit int

const (
	outOfRange misfit = iota
	// rewritten: another message has the landmark's offset.
	rewritten
	// moved: the feed was last read in another cluster.
	moved
	// unproven: the topic has gained an id, and there is no landmark to show that it is the same topic.
	unproven
)

// bringInRange moves each position that does not fit its partition to the first message that was not read.
func (r *reader) bringInRange(ctx context.Context) error {
	for partition, p := range r.positions {
		if p.mirrored != nil {
			r.unsure[partition] = moved
		} else if p.Next != unknownPosition && p.LatestTimestamp == 0 && p.id.with(r.id) != p.id {
			r.unsure[partition] = unproven
		}
	}
	if len(r.unsure) == 0 {
		return nil
	}
	admin, err := r.dialForQuestions()
	if err != nil {
		return err
	}
	defer admin.Close()
	all, failure := r.listBounds(ctx, admin, (*kadm.Client).ListEndOffsets)
	// Asked afterwards, so that the bounds are known to be this topic's.
	if id, err := r.identify(ctx, admin); err != nil {
		return err
	} else if id.contradicts(r.id) {
		return errReplaced
	}
	for partition, cause := range r.unsure {
		b, listed := all[partition]
		if !listed && failure != nil {
			return failure
		}
		if listed {
			if err := r.relocate(ctx, admin, r.positions[partition], b, cause); err != nil {
				return err
			}
		}
	}
	clear(r.unsure)
	return nil
}

func (r *reader) relocate(ctx context.Context, admin *kgo.Client, p *position, b bounds, cause misfit) (err error) {
	next := max(p.Next, b.start)
	switch {
	case p.mirrored != nil:
		return r.followMirror(ctx, admin, p, b)
	case p.Next == unknownPosition:
		return nil
	case cause != rewritten && p.Next <= b.end:
		if p.Last != nil && p.Last.Offset < b.start {
			p.Last = nil // retention has deleted it
		}
		if next == p.Next {
			return nil
		}
	case p.LatestTimestamp != 0:
		// The partition was cut short or made again. What was written after that is later than all that was read.
		if next, err = r.firstSince(ctx, admin, p.partition, p.LatestTimestamp+1); err != nil {
			return err
		}
		next = min(next, p.Next)
	case cause == unproven:
		next = b.start
	default:
		next = min(next, b.end)
	}
	if err := r.begin(ctx); err != nil {
		return err
	}
	r.skipTo(p, next)
	return nil
}

// skipTo moves a position over offsets that Kafka no longer has, which opens a gap in collection.
func (r *reader) skipTo(p *position, next int64) {
	if next > p.Next {
		r.logger.Warn("Kafka deleted messages before they were read", "partition", p.partition, "from", p.Next, "to", next-1)
		r.open.lost += uint64(next - p.Next)
	} else {
		r.logger.Warn("Kafka lost the end of a partition", "partition", p.partition, "position", p.Next, "end", next)
	}
	p.InGap = true
	p.Last = nil
	p.moveTo(next)
}
