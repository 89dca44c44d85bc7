package diagnosis

import (
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

const (
	// noticeable is the surprise from which a stretch of time counts as different: odds of about 150 to 1.
	noticeable = 5
	// mostEpisodes is how many troubled stretches are taken out of one row's normal time.
	mostEpisodes = 8
)

// share is some calls, and how many of them were bad.
type share struct{ all, bad float64 }

func (s share) rate() float64 { return ratio(s.bad, s.all) }

func (s share) likelihood() (log float64) {
	for _, part := range [2]float64{s.bad, s.all - s.bad} {
		if part > 0 {
			log += part * math.Log(part/s.all)
		}
	}
	return log
}

// surprise is the logarithm of how much likelier the calls are if the second share is higher than the first than if
// they are one. It is half of the G-test's statistic.
func surprise(normal, during share) float64 {
	if normal.all == 0 || during.rate() <= normal.rate() {
		return 0
	}
	return normal.likelihood() + during.likelihood() - share{normal.all + during.all, normal.bad + during.bad}.likelihood()
}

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
