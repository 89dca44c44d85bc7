package cluster

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
)

const (
	shortestSweepGap = 10 * time.Millisecond
	longestSweepGap  = 10 * time.Second
	// sweepStride is how many activations a sweep visits before it lets other work run.
	sweepStride = 256
)

// passivate sweeps until the context ends.
func (h *host) passivate(ctx context.Context) {
	gap := longestSweepGap
	if h.Idle > 0 {
		gap = min(h.Idle/4, gap)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.wake:
		case <-time.After(gap):
		}
		start := clock()
		h.dropIdle(start)
		h.dropToBudget()
		// Busy activations can keep a kind over its budget. Sweeping then takes at most a fifth of a core.
		pause.For(ctx, max(shortestSweepGap, 4*(clock()-start)))
		if h.overBudget() {
			h.wakeSweeper()
		}
	}
}

func (h *host) wakeSweeper() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *host) overBudget() bool { return h.excess() > 0 }

func (h *host) excess() int {
	if h.Budget == 0 {
		return h.weight.Excess()
	}
	return max(h.weight.Excess(), h.weight.Held()-h.Budget)
}

func (h *host) each(visit func(*activation)) {
	visited := 0
	for _, a := range h.table.Range {
		visit(a.(*activation))
		visited++
		if visited%sweepStride == 0 {
			runtime.Gosched()
		}
	}
}

func (h *host) dropStale() {
	h.each(func(a *activation) { a.whenIdle((*activation).dropIfStale) })
}

func (h *host) dropIdle(now time.Duration) {
	check := func(a *activation) {
		a.dropIfStale()
		if h.Idle > 0 && now-time.Duration(a.lastUsed.Load()) >= h.Idle {
			a.drop()
		}
	}
	h.each(func(a *activation) { a.whenIdle(check) })
}

// dropToBudget goes a tenth below the budget, so that one sort pays for many messages.
func (h *host) dropToBudget() {
	excess := h.excess()
	if excess == 0 {
		return
	}
	allowed := h.weight.Held() - excess
	type use struct {
		activation *activation
		at         int64
	}
	var uses []use
	h.each(func(a *activation) { uses = append(uses, use{a, a.lastUsed.Load()}) })
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.at, b.at) })
	for _, lighten := range []func(*activation){(*activation).shrink, (*activation).shrink, (*activation).dropIfWeighty} {
		for _, u := range uses {
			if h.weight.Held() <= allowed-allowed/10 {
				return
			}
			u.activation.whenIdle(lighten)
		}
	}
}
