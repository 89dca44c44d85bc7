//go:build linux

package faults_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	livePause     = 2 * time.Second
	backfillPause = 500 * time.Millisecond
	pieceLength   = 5 * time.Minute
	episodePieces = 6
)

// stretch is a range that holds only the shop's traffic, and what its map must show.
type stretch struct {
	query string
	truth totals
}

// episode is half an hour of the shop in a slot's second hour.
type episode struct {
	stretch
	early []piece
	// late is from the middle, so that its scrape splits a difference that has already been counted.
	late piece
}

// stretch leaves a margin that, for an episode, is no whole hour: so it is read from five-minute blocks, which go cold.
func (s *shop) stretch(from, to time.Time) stretch {
	truth := totals{}
	truth.addFlows(s.model.Log(from, to).Truth())
	truth.addCalls("ipc", s.model.MetricsTruth(from, to))
	for _, traces := range s.traces(from, to) {
		truth.addCalls("trace", traces.Truth)
	}
	return stretch{between(from.Add(-pieceLength), to.Add(2*pieceLength)), truth}
}

func (s *shop) newEpisode(in slot) *episode {
	const late = episodePieces / 2
	from := in.start().Add(time.Hour + 2*pieceLength)
	pieces := []piece{{from, from}} // the counters' baseline
	for n := range episodePieces {
		pieces = append(pieces, piece{pieces[n].to, pieces[n].to.Add(pieceLength)})
	}
	e := &episode{stretch: s.stretch(from, from.Add(episodePieces*pieceLength)), late: pieces[late]}
	e.early = slices.Delete(pieces, late, late+1)
	s.random.Shuffle(len(e.early), func(i, j int) { e.early[i], e.early[j] = e.early[j], e.early[i] })
	return e
}

// backfill sends pieces in the background, and returns what waits for their end.
func (s *shop) backfill(pieces []piece) (wait func()) {
	var sender sync.WaitGroup
	sender.Go(func() {
		for _, p := range pieces {
			time.Sleep(backfillPause)
			s.send(p)
		}
	})
	s.t.Cleanup(sender.Wait)
	return sender.Wait
}

// goLive sends the present as it passes. What it returns ends that, and gives all that was sent.
func (s *shop) goLive() (stop func() stretch) {
	began := time.Now().Truncate(time.Second)
	last := piece{began, began}
	s.send(last)
	end := s.repeat(livePause, func(context.Context) {
		last = piece{last.to, time.Now().Truncate(time.Second)}
		s.send(last)
	})
	return func() stretch {
		end()
		return s.stretch(began, last.to)
	}
}

// complete notes that a stretch will not change any more.
func (s *shop) complete(done stretch) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.completed = append(s.completed, done)
}

func (s *shop) anyCompleted() (_ stretch, found bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.completed) == 0 {
		return stretch{}, false
	}
	return s.completed[rand.IntN(len(s.completed))], true
}
