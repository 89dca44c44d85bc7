package source

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Fresh is a flow.Sink that looks for records which are newer than a live inventory. Summed at once, they would stay
// with the last holder of an address that has just changed hands.
type Fresh struct {
	directory   actors.Directory
	from, until int64
	newest      int64
}

// Fresh starts to look.
func (s *Source) Fresh() Fresh {
	from, until := s.env.Directory.Unconfirmed()
	return Fresh{directory: s.env.Directory, from: from, until: until}
}

// Possible reports whether any record could be too new.
func (f *Fresh) Possible() bool { return f.from < f.until }

// Accept looks at records.
func (f *Fresh) Accept(records []flow.Record) {
	if !f.Possible() {
		return
	}
	for i := range records {
		if start := records[i].Start; start >= f.from && start < f.until {
			f.newest = max(f.newest, start)
		}
	}
}

// Skip does nothing.
func (*Fresh) Skip(flow.Skip) {}

// Await returns once the inventory has caught up with the records or has fallen silent, or the context has ended.
func (f *Fresh) Await(ctx context.Context) {
	const poll = 100 * time.Millisecond
	for f.newest != 0 {
		if from, until := f.directory.Unconfirmed(); from >= until || f.newest < from || !pause.For(ctx, poll) {
			return
		}
	}
}
