package upload

import (
	"context"

	"github.com/zeebo/xxh3"
)

// followFormat1 finds, after each header, a file that was stored in format 1. That made no entries, but the name and
// the line hashes of such a file follow from its header and its lines.
func (o *overlap) followFormat1(ctx context.Context, probes []probe) error {
	for _, next := range probes {
		if next.line == 0 || o.hashes.at(next.line-1) != headerHash || o.known[next.line] {
			continue
		}
		if err := o.passFormat1(ctx, next.line); err != nil {
			return err
		}
	}
	return nil
}

// passFormat1 goes from piece to piece for as long as they have the lines.
func (o *overlap) passFormat1(ctx context.Context, line int) error {
	before := chain{}.after(o.text.line(line - 1))
	for o.isNew(line) {
		name := nameOf(xxh3.Uint128(before.after(o.text.line(line))))
		if name == o.text.piece.Input || o.passed[name] {
			return nil
		}
		stored, err := o.write.piece(ctx, name)
		if err != nil || !stored.exists() || stored.Input != "" {
			return err
		}
		o.passed[name] = true
		lines := repeat{From: line, To: line, In: name, Shift: -line}
		for ; o.isNew(line) && line-lines.From < stored.hashes.lines(); line++ {
			next := before.after(o.text.line(line))
			hash := stored.hashes.at(line - lines.From)
			if hash != anyHash && hash != next.short() {
				break
			}
			before = next
			// A line hash vouches for all the lines before it, whose own may have been let go.
			if hash != anyHash {
				lines.To = line + 1
			}
		}
		if lines.To == lines.From {
			return nil
		}
		o.take(lines)
		if lines.To < line {
			return nil
		}
	}
	return nil
}
