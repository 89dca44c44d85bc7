package diagnosis

import "github.com/svcmap/svcmap/internal/graph/calls"

// hasNoPast reports whether a row began within the time that was read, and so has no normal to be compared with.
// Connections that never worked are no dependency.
func (x *examiner) hasNoPast() bool {
	if x.Layer == calls.Network || x.points[len(x.points)-1].slot < x.frame.Examined.From {
		return false
	}
	if x.frame.Trusted {
		return x.examined == 0
	}
	first := x.points[0].slot
	usualPause := (x.points[len(x.points)-1].slot - first) / calls.Slot(len(x.points))
	return x.examined == 0 || first > x.frame.Normal.From+2*lag*(usualPause+1)
}

// whole takes all of a row for one episode.
func (x *examiner) whole(a aspect) *finding {
	all := *x.all()
	last := x.points[len(x.points)-1].slot
	return &finding{
		Row: x.Row, aspect: a, when: calls.Slots{From: x.points[0].slot, To: last + 1}, ongoing: x.heard.end() <= last+forgotten,
		latest: calls.Slots{From: last, To: last + 1}, during: all, settled: all, bad: all.errorRate(), lasted: len(x.points),
	}
}

// failedFromTheStart takes it that calls which have no past should mostly succeed.
func (x *examiner) failedFromTheStart() *finding {
	if x.points[0].errorRate() < 0.5 || x.points[len(x.points)-1].errorRate() < 0.5 || !x.hasNoPast() {
		return nil
	}
	f := x.whole(failures)
	if f.bad < 0.5 {
		return nil
	}
	f.surprise = f.during.errors
	return f
}

// addedCalls is the failures, or the time, of calls that began while others went on. They are no sign by themselves,
// since they may be as they should. But they can be why their caller has become worse.
func (x *examiner) addedCalls(a aspect) *finding {
	if !x.hasNoPast() || x.heard.before(x.points[0].slot) < lag {
		return nil
	}
	f := x.whole(a)
	if a == failures && f.bad < 0.01 {
		return nil
	}
	f.onlyAdded = true
	return f
}
