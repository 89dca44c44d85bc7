package actors

import (
	"sync"
	"sync/atomic"

	"github.com/svcmap/svcmap/messages"
)

// Progress is what this member last heard from the settler. The zero value has heard nothing.
type Progress struct {
	mutex sync.Mutex
	last  atomic.Pointer[Report]
}

// Report is one message from the settler. Reports form a chain, so that a follower misses none.
type Report struct {
	*messages.Progress
	// Superseded is closed once Next is set.
	Superseded chan struct{}
	Next       *Report
}

// Last returns the latest report.
func (p *Progress) Last() *Report {
	if p.last.Load() == nil {
		p.last.CompareAndSwap(nil, &Report{Progress: &messages.Progress{}, Superseded: make(chan struct{})})
	}
	return p.last.Load()
}

// Settled is the last round that is known to be wholly durable.
func (p *Progress) Settled() uint64 { return p.Last().Round }

// Hear adds a report, unless it comes from a settler that has been overtaken. A reset always counts, because
// rounds are numbered again after the store has gone back in time.
func (p *Progress) Hear(progress *messages.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	last := p.Last()
	if progress.Round < last.Round && !progress.ResetCaches {
		return
	}
	last.Next = &Report{Progress: progress, Superseded: make(chan struct{})}
	p.last.Store(last.Next)
	close(last.Superseded)
}
