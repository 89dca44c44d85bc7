// Package publish turns what an origin knows of a window into writes of the sheets that have changed.
package publish

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/messages"
)

const (
	// fullBytes is how much a Publisher gathers before it should be flushed.
	fullBytes = 8 << 20
	// writeBytes is the memory that a write takes besides its key and value.
	writeBytes = 128
)

// Publisher gathers output, so that many origins share each commit.
type Publisher struct {
	Env  *actors.Env
	Turn *messages.Turn

	output messages.Output
	bytes  int
}

// Add takes on more output, and writes all that it has once that is much.
func (p *Publisher) Add(ctx context.Context, more *messages.Output) error {
	p.output.First = append(p.output.First, more.GetFirst()...)
	p.output.Sheets = append(p.output.Sheets, more.GetSheets()...)
	p.output.Last = append(p.output.Last, more.GetLast()...)
	for _, write := range more.GetSheets() {
		p.bytes += writeBytes + len(write.Key) + len(write.Value)
	}
	if p.bytes < fullBytes {
		return nil
	}
	return p.Flush(ctx)
}

// Take returns what has not been written, for another Publisher to write.
func (p *Publisher) Take() *messages.Output {
	taken := &messages.Output{First: p.output.First, Sheets: p.output.Sheets, Last: p.output.Last}
	p.output.Reset()
	p.bytes = 0
	return taken
}

// Flush returns once all is durable.
func (p *Publisher) Flush(ctx context.Context) error {
	defer p.Env.Metrics.Phase("persist")()
	output := p.Take()
	for _, step := range [][]*messages.Write{output.First, output.Sheets, output.Last} {
		if err := persistence.Write(ctx, p.Env, p.Turn, step...); err != nil {
			return err
		}
	}
	return nil
}
