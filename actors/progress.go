package actors

import (
	"sync"
	"sync/atomic"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

// Progress is how far this member has seen the lanes come. The zero value has seen nothing.
type Progress struct {
	mutex sync.Mutex
	last  atomic.Pointer[Report]
}

// Report is the state of the lanes, and the news since the report before. Reports form a chain, so that a follower
// misses none.
type Report struct {
	State
	// Changed is set if sheets may have changed, and Enriched lists the nodes whose properties have.
	Changed  bool
	Enriched []string

	// Superseded is closed once Next is set.
	Superseded chan struct{}
	Next       *Report
}

// State sums up the lanes' inboxes and ledgers.
type State struct {
	// AsOf is the time, in Unix milliseconds, before which all that was acknowledged is in the map, or zero.
	AsOf int64
	// WaitingWindows counts the shards of windows whose edges are out of date.
	WaitingWindows int
	// HeldUp has one for each lane with a fault, in order.
	HeldUp []HoldUp
}

// HoldUp is what a fault keeps one lane from putting in the map.
type HoldUp struct {
	Lane    layout.Lane
	Windows rollup.Runs
	// SetAside counts the segments that the lane goes on without.
	SetAside int
	Why      string
}

// SetAside counts those of all lanes.
func (s *State) SetAside() (segments int) {
	for _, held := range s.HeldUp {
		segments += held.SetAside
	}
	return segments
}

// Last returns the latest report.
func (p *Progress) Last() *Report {
	if p.last.Load() == nil {
		p.last.CompareAndSwap(nil, &Report{Superseded: make(chan struct{})})
	}
	return p.last.Load()
}

// Hear adds a report. The function is given one with the last state and no news, and is never run twice at once.
func (p *Progress) Hear(fill func(next *Report)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	last := p.Last()
	next := &Report{State: last.State, Superseded: make(chan struct{})}
	fill(next)
	last.Next = next
	p.last.Store(next)
	close(last.Superseded)
}
