package simulator

import "time"

// Fault is something wrong in one of the shop's services. Those that wait for the service suffer with it.
type Fault struct {
	Service string
	// Errors is the share of its requests that fail, and Delay what each of them takes longer.
	Errors float64
	Delay  time.Duration
	// From Start on, it Lasts so long in Every such time. If Every is zero, it never ends.
	Start        time.Time
	Lasts, Every time.Duration
}

// ActiveAt reports whether the service has the fault at a time.
func (f *Fault) ActiveAt(at time.Time) bool {
	return !at.Before(f.Start) && (f.Every == 0 || at.Sub(f.Start)%f.Every < f.Lasts)
}

// nextChange returns the first time after another at which the fault begins or ends, if there is one.
func (f *Fault) nextChange(after time.Time) (next time.Time, changes bool) {
	if after.Before(f.Start) {
		return f.Start, true
	}
	if f.Every == 0 {
		return next, false
	}
	began := after.Add(-(after.Sub(f.Start) % f.Every))
	if f.ActiveAt(after) {
		return began.Add(f.Lasts), true
	}
	return began.Add(f.Every), true
}

// condition is the state of the shop. Its lowest bit says that the deploy is done, and each further one that a fault is active.
type condition uint

func (c condition) deployed() bool { return c&1 != 0 }

func (c condition) has(fault int) bool { return c&(2<<fault) != 0 }

func (s *Shop) conditions() int { return 2 << len(s.faults) }

func (s *Shop) conditionAt(at time.Time) (c condition) {
	if !at.Before(s.deploy) {
		c = 1
	}
	for i := range s.faults {
		if s.faults[i].ActiveAt(at) {
			c |= 2 << i
		}
	}
	return c
}

// conditionEnds returns when the condition of a time gives way to another, or the limit if that is sooner.
func (s *Shop) conditionEnds(at, limit time.Time) time.Time {
	if s.deploy.After(at) && s.deploy.Before(limit) {
		limit = s.deploy
	}
	for i := range s.faults {
		if next, changes := s.faults[i].nextChange(at); changes && next.Before(limit) {
			limit = next
		}
	}
	return limit
}

// healthAt gives what the inventory says of the nodes that are unwell. Its checks notice failures, and no slowness.
func (s *Shop) healthAt(at time.Time) map[string]string {
	health := map[string]string{}
	for _, fault := range s.faults {
		if fault.Errors > 0 && fault.ActiveAt(at) {
			health[fault.Service] = "unhealthy"
			if fault.Service == s.deployed.callee().name {
				health[s.deployed.path[0].name] = "degraded"
			}
		}
	}
	return health
}
