package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
)

// bringInRange moves each position that is outside its partition to the nearer end.
func (r *reader) bringInRange(ctx context.Context) error {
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
	} else if id != r.id {
		return errReplaced
	}
	for partition := range r.unsure {
		b, listed := all[partition]
		if !listed && failure != nil {
			return failure
		}
		if p := r.positions[partition]; listed && p.Next != unknownPosition && (p.Next < b.start || p.Next > b.end) {
			if err := r.begin(ctx); err != nil {
				return err
			}
			r.skipTo(p, min(max(p.Next, b.start), b.end))
		}
	}
	clear(r.unsure)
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
	p.moveTo(next)
}
