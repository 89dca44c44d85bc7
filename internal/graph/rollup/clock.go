package rollup

import "time"

// ClockTolerance is how far a clock may be from the known time and still be believed at once.
const ClockTolerance = time.Hour

// behindFor is how long a clock that is behind is doubted. A machine may start in 1970, and learn the time later.
const behindFor = 24 * time.Hour

// Clock is the time that a store's own past vouches for. History expires by it, so a wrong clock deletes nothing.
type Clock struct {
	// Known is the latest time that is known to have come.
	Known time.Time
	// Doubted is how long members have run with a clock that is far from Known. It is zero while there is no doubt.
	Doubted time.Duration
}

// After returns the clock after a member has run for a while, and its machine's clock reads now.
//
// An outage cannot be told from a clock that has jumped ahead. So after either, the known time goes on at the pace of
// running time alone, until the new clock has run for as long as the jump.
func (c Clock) After(ran time.Duration, now time.Time) Clock {
	next := Clock{Known: c.Known.Add(ran), Doubted: max(c.Doubted+ran, time.Second)}
	jump := now.Sub(next.Known)
	switch {
	case jump.Abs() <= ClockTolerance:
	case jump > 0 && next.Doubted >= jump:
	case jump < 0 && next.Doubted >= behindFor:
	default:
		return next
	}
	return Believe(now)
}

// Believe returns the clock that takes a time for true.
func Believe(now time.Time) Clock {
	return Clock{Known: now.Round(0)} // without its monotonic reading, which would hide a jump
}

// Trusted is the time by which to judge ages: the earlier of the known time and the machine's.
func (c Clock) Trusted(now time.Time) time.Time {
	if now.Before(c.Known) {
		return now
	}
	return c.Known
}
