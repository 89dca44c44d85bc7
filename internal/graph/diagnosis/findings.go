package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

const slotTime = calls.SlotSeconds * time.Second

// finding is one way in which a row is worse than normal.
type finding struct {
	*Row
	aspect  aspect
	when    calls.Slots
	ongoing bool
	// unseen is for how many slots before those it may have held, since metrics tell of it only at the next sample.
	unseen calls.Slot
	// settled leaves out the slots at the ends of during, which the fault may have only touched. Latest holds its last two.
	normal, during, settled tally
	latest                  calls.Slots
	// bad and normallyBad are the shares of calls that the episode's test counted as bad.
	bad, normallyBad float64
	surprise         float64
	// size is the change against the normal spread.
	size float64
	// lasted counts the slots that were worse.
	lasted int
	// wait is about how long the quickest of the bad calls took, in a timed aspect.
	wait time.Duration
	// lasting is how much longer a call takes in the other slots than the worst.
	lasting time.Duration
	// onlyAdded marks calls that are new, and not known to be worse than they should be.
	onlyAdded bool
	// fewestSteps is where the requests end that are cut short.
	fewestSteps int

	// reasons holds the findings that explain this one.
	reasons []*finding
}

// beganBy reports whether it may have begun no later than another, give or take some slots.
func (f *finding) beganBy(other *finding, slack calls.Slot) bool {
	return f.when.From-f.unseen <= other.when.From+slack
}

// added is how much longer a call takes.
func (f *finding) added() time.Duration { return f.during.mean(f.aspect) - f.normal.mean(f.aspect) }

// excess is how many more calls fail in each slot.
func (f *finding) excess() float64 {
	return (f.during.errorRate() - f.normal.errorRate()) * f.during.rate()
}

// examiner makes the findings of one row after another.
type examiner struct {
	series
	sifter sifter
}

func (x *examiner) examine() (found []*finding) {
	for _, f := range [...]*finding{x.failures(), x.timing(total), x.timing(gap), x.timing(own), x.cutShort(), x.lostTraffic()} {
		if f != nil {
			found = append(found, f)
		}
	}
	return found
}

// pick returns the finding for the episode that matters most, if any reaches into the examined time.
func (x *examiner) pick(a aspect, cells []cell) (picked *finding) {
	episodes := x.sifter.sift(&x.series, cells)
	for i := range episodes {
		e := episodes[i]
		onset := onsetOf(episodes[:i], &e)
		if a.timed() {
			onset = x.trimSlight(a, &e, onset)
		}
		if e.to <= x.examined || e.surprise < noticeable {
			continue
		}
		f := x.describe(a, &e)
		f.lasted += e.from - onset
		f.when.From = x.points[onset].slot
		// What was bad from the start and then got better is no fault that began.
		if a != failures && f.when.From == x.points[0].slot && !x.frame.Trusted {
			continue
		}
		if picked == nil || x.mattersMore(f, picked) {
			picked = f
		}
	}
	return picked
}

func (x *examiner) mattersMore(f, than *finding) bool {
	if x.frame.Live && f.ongoing != than.ongoing {
		return f.ongoing
	}
	// A slight slowness of all calls can be more certain than a grave one that has just begun.
	if f.aspect.timed() && max(f.added(), than.added()) > slight*min(f.added(), than.added()) {
		return f.added() > than.added()
	}
	return f.surprise > than.surprise
}

// onsetOf follows a fault that got worse by stages back to its first.
func onsetOf(earlier []episode, e *episode) int {
	onset := e.from
	for i := len(earlier) - 1; i >= 0 && earlier[i].to == onset && earlier[i].level >= e.level/4; i-- {
		onset = earlier[i].from
	}
	return onset
}

// slight is the factor by which one slowness must be less than another to be taken for noise beside it.
const slight = 10

// trimSlight keeps the part of an episode that is slow in earnest, and returns its onset. A busy machine may lengthen the
// calls a little before and after, which must neither date the fault nor add to its surprise.
func (x *examiner) trimSlight(a aspect, e *episode, onset int) int {
	normal := x.sumNormal()
	during := x.sum(e.from, e.to)
	least := normal.mean(a) + (during.mean(a)-normal.mean(a))/slight
	end := e.to
	for end > e.from+1 && x.points[end-1].mean(a) < least {
		end--
	}
	for onset < end-1 && x.points[onset].mean(a) < least {
		onset++
	}
	if onset > e.from || end < e.to {
		e.from = max(e.from, onset)
		e.to = end
		x.sifter.measure(e)
	}
	return onset
}

func (x *examiner) sumNormal() (sum tally) {
	for i, normal := range x.sifter.normal {
		if normal {
			sum.add(&x.points[i].tally)
		}
	}
	return sum
}

// calmSlots is how long calls must be well before a fault counts as over.
const calmSlots = 2

func (x *examiner) describe(a aspect, e *episode) *finding {
	f := &finding{
		Row: x.Row, aspect: a, when: calls.Slots{From: x.points[e.from].slot, To: x.points[e.to-1].slot + 1},
		normal: x.sumNormal(), during: x.sum(e.from, e.to),
		bad: e.during.rate(), normallyBad: e.normal.rate(), surprise: e.surprise, size: e.level / x.sifter.spread(),
	}
	if a.timed() { // a call that took several slots shows that the trouble did
		f.wait = calls.MiddleOfSlotBin(int(e.worse))
		f.lasted = int(f.wait / slotTime)
		f.lasting = x.withoutWorst(a, e).mean(a) - f.normal.mean(a)
	}
	for i := e.from; i < e.to; i++ {
		slowEnough := !a.timed() || x.points[i].mean(a) >= f.normal.mean(a)+f.added()/4
		if slowEnough && x.sifter.shareIn(e, i, i+1).rate() > (f.normallyBad+f.bad/2)/2 {
			f.lasted += x.covers(i)
		}
	}
	if x.Layer == calls.IPC && e.from > 0 {
		f.unseen = min(f.when.From-x.points[e.from-1].slot, calls.SlotsPerWindow) - 1
	}
	f.ongoing = !x.over(f, e)
	last := e.to
	if !f.ongoing && e.to-e.from > 2 {
		last--
	}
	f.settled = x.sum(min(e.from+1, last-1), last)
	f.latest = calls.Slots{From: x.points[min(max(e.from+1, last-2), last-1)].slot, To: x.points[last-1].slot + 1}
	return f
}

// withoutWorst sums an episode but for the point that has lost the most time. Of one or two points it leaves out none.
func (x *examiner) withoutWorst(a aspect, e *episode) *tally {
	sum := x.sum(e.from, e.to)
	if e.to-e.from > 2 {
		worst := slices.MaxFunc(x.points[e.from:e.to], func(p, q point) int { return cmp.Compare(p.micros[a], q.micros[a]) })
		sum.timed[a] -= worst.timed[a]
		sum.micros[a] -= worst.micros[a]
	}
	return &sum
}

// covers is how many slots a point tells of: a sample of metrics holds all since the one before.
func (x *examiner) covers(i int) int {
	const usualScrape = 6
	if x.Layer != calls.IPC || i == 0 || i == x.examined && x.frame.Trusted {
		return 1
	}
	return min(int(x.points[i].slot-x.points[i-1].slot), usualScrape)
}

// forgotten is after how many slots with no bad call a fault counts as over, though too few calls came to prove it.
const forgotten = 8

func (x *examiner) over(f *finding, e *episode) bool {
	since := int(x.heard.end()) - int(f.when.To)
	// A span counts where it starts, so the slow ones of the last slots are still under way.
	underWay := int(f.during.mean(total) / slotTime)
	spacing := f.when.Len() / (e.to - e.from)
	until := x.sifter.nextTrouble(e)
	calm := x.sifter.calm(e, e.to, until)
	if f.aspect.timed() { // the calls that count as bad may include many that are only a little slow
		after := x.sum(e.to, until)
		calm = calm || after.timed[f.aspect]*f.bad >= 2*noticeable && after.mean(f.aspect) < f.normal.mean(f.aspect)+f.added()/slight
	}
	return since >= calmSlots+underWay && calm || since >= max(forgotten, 2*spacing)+underWay
}
