package diagnosis

import (
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// mostEpisodes is how many troubled stretches are taken out of one row's normal time.
const mostEpisodes = 16

// episode is a stretch of points whose calls lie in worse bins than normal ones do.
type episode struct {
	from, to int
	// level is how much higher its mean bin is.
	level float64
	// The calls from the bin worse on are the bad ones, which tells the two times apart best.
	worse          int32
	normal, during share
	surprise       float64
}

// sifter finds the episodes in one histogram for each point. Its memory serves one series after another.
type sifter struct {
	cells []cell
	// calls and bins hold, for each point, the number of its calls and the sum of their bins.
	calls, bins []float64
	// normal marks the points that say what is normal. An episode is among the free ones.
	normal, free []bool
	found        []episode
}

// sift returns the episodes in the order of time. It leaves the normal points marked.
func (s *sifter) sift(from *series, cells []cell) []episode {
	s.begin(from, cells)
	for len(s.found) < mostEpisodes {
		e := s.worstStretch()
		if e.from == e.to {
			break
		}
		s.test(&e)
		if e.surprise < noticeable {
			break
		}
		s.cutAtCalm(&e)
		clear(s.free[e.from:e.to])
		clear(s.normal[e.from:e.to])
		s.found = append(s.found, e)
	}
	for i := range len(s.found) - 1 { // the normal time has become cleaner since
		s.test(&s.found[i])
	}
	slices.SortFunc(s.found, func(a, b episode) int { return a.from - b.from })
	return s.found
}

// cutAtCalm keeps the worse side of any stretch within an episode in which all was plainly well. So two faults stay
// apart, however much worse than normal both are.
func (s *sifter) cutAtCalm(e *episode) {
	for {
		from, to := s.calmestIn(e)
		before := s.shareIn(e, e.from, from)
		calm := s.shareIn(e, from, to)
		after := s.shareIn(e, to, e.to)
		rest := share{before.all + after.all, before.bad + after.bad}
		if to-from < calmSlots || before.all == 0 || after.all == 0 || surprise(calm, rest) < 1.5*noticeable {
			return
		}
		if before.bad > after.bad {
			e.to = from
		} else {
			e.from = to
		}
		s.measure(e)
	}
}

// measure judges an episode again whose ends have moved.
func (s *sifter) measure(e *episode) {
	s.test(e)
	outside, _ := s.normalMean(*e)
	e.level = s.mean(e.from, e.to) - outside
}

// calmestIn returns the stretch that lies furthest below a tenth of the way from normal to the episode's level.
func (s *sifter) calmestIn(e *episode) (from, to int) {
	limit := s.mean(e.from, e.to) - 0.9*e.level
	from = e.from
	to = e.from
	var best, sum float64
	for i, start := e.from, e.from; i < e.to; i++ {
		sum += limit*s.calls[i] - s.bins[i]
		if sum <= 0 {
			sum = 0
			start = i + 1
		} else if sum > best {
			best = sum
			from = start
			to = i + 1
		}
	}
	return from, to
}

func cleared[T any](list []T, n int) []T {
	list = slices.Grow(list[:0], n)[:n]
	clear(list)
	return list
}

func (s *sifter) begin(from *series, cells []cell) {
	n := len(from.points)
	s.cells = cells
	s.found = s.found[:0]
	s.calls = cleared(s.calls, n)
	s.bins = cleared(s.bins, n)
	s.normal = cleared(s.normal, n)
	s.free = cleared(s.free, n)
	for _, c := range cells {
		s.calls[c.point] += c.n
		s.bins[c.point] += c.n * float64(c.bin)
	}
	for i := range n {
		s.normal[i] = !from.frame.Trusted && !from.points[i].failing || from.frame.Trusted && i < from.examined
		s.free[i] = !from.frame.Trusted || i >= from.examined
	}
}

// worstStretch splits the points in two by turns: it finds the stretch that exceeds a limit by most, and puts the
// limit between the means inside it and outside.
func (s *sifter) worstStretch() (e episode) {
	const turns = 3
	limit, _ := s.normalMean(e)
	for range turns {
		from, to := s.mostAbove(limit)
		if from == to || from == e.from && to == e.to {
			break
		}
		e = episode{from: from, to: to}
		outside, calls := s.normalMean(e)
		inside := s.mean(from, to)
		e.level = inside - outside
		if calls == 0 || e.level <= 0 {
			return episode{}
		}
		// The logarithmic mean is where a count is as likely at either rate. Half a call stands in for none.
		outside = min(max(outside, 0.5/calls), inside*0.99)
		limit = (inside - outside) / math.Log(inside/outside)
	}
	return e
}

func (s *sifter) mean(from, to int) float64 {
	var calls, bins float64
	for i := from; i < to; i++ {
		calls += s.calls[i]
		bins += s.bins[i]
	}
	return ratio(bins, calls)
}

func (s *sifter) normalMean(outside episode) (mean, calls float64) {
	var bins float64
	for i, normal := range s.normal {
		if normal && (i < outside.from || i >= outside.to) {
			calls += s.calls[i]
			bins += s.bins[i]
		}
	}
	return ratio(bins, calls), calls
}

// mostAbove is Kadane's search for the stretch with the highest sum.
func (s *sifter) mostAbove(limit float64) (from, to int) {
	const rounding = 1e-9
	best := rounding
	var sum float64
	var start int
	for i, free := range s.free {
		sum += s.bins[i] - limit*s.calls[i]
		if !free || sum <= rounding {
			sum = 0
			start = i + 1
		} else if sum > best {
			best = sum
			from = start
			to = i + 1
		}
	}
	return from, to
}

// test compares the shares beyond each bin, so that it sees a few calls that got much worse as well as a shift of all.
func (s *sifter) test(e *episode) {
	var normal, during [calls.SlotBins]float64
	var before, now share
	for _, c := range s.cells {
		if at := int(c.point); e.from <= at && at < e.to {
			during[c.bin] += c.n
			now.all += c.n
		} else if s.normal[at] {
			normal[c.bin] += c.n
			before.all += c.n
		}
	}
	e.surprise = 0
	for bin := int32(calls.SlotBins - 1); bin > 0 && now.bad < now.all; bin-- {
		before.bad += normal[bin]
		now.bad += during[bin]
		if during[bin] == 0 {
			continue
		}
		if found := surprise(before, now); found > e.surprise {
			e.surprise = found
			e.worse = bin
			e.normal = before
			e.during = now
		}
	}
}

// shareIn returns how many of the calls in some points were bad by an episode's measure.
func (s *sifter) shareIn(e *episode, from, to int) (found share) {
	first, _ := slices.BinarySearchFunc(s.cells, from, func(c cell, from int) int { return int(c.point) - from })
	for _, c := range s.cells[first:] {
		if int(c.point) >= to {
			break
		}
		found.all += c.n
		if c.bin >= e.worse {
			found.bad += c.n
		}
	}
	return found
}

// nextTrouble returns the point at which another episode begins after a pause, or else the number of points.
func (s *sifter) nextTrouble(e *episode) int {
	i := slices.IndexFunc(s.found, func(later episode) bool { return later.from >= e.to && later.level >= e.level/4 })
	if i < 0 || s.found[i].from < e.to+calmSlots {
		return len(s.calls)
	}
	return s.found[i].from
}

// calm reports whether some points have so many good calls that the episode cannot have gone on in them.
func (s *sifter) calm(e *episode, from, to int) bool {
	seen := s.shareIn(e, from, to)
	return seen.rate() < (e.normal.rate()+e.during.rate())/2 && surprise(seen, e.during) >= noticeable
}

// spread is the standard deviation of the normal calls' bins, and no less than a bin.
func (s *sifter) spread() float64 {
	mean, calls := s.normalMean(episode{})
	var squares float64
	for _, c := range s.cells {
		if s.normal[c.point] {
			squares += c.n * (float64(c.bin) - mean) * (float64(c.bin) - mean)
		}
	}
	return math.Sqrt(1 + ratio(squares, calls))
}
