package calls

import "slices"

// Retract takes away calls that were added before, as when a late span shows where they really went. Examples stay.
func (t Table) Retract(other Table) {
	for key, gone := range other {
		stats := t[key]
		if stats == nil {
			continue
		}
		stats.retract(gone)
		if stats.Requests == 0 && stats.Connections == 0 {
			delete(t, key)
		}
	}
}

func (s *Stats) retract(gone *Stats) {
	taken := gone.counters()
	for i, counter := range s.counters() {
		*counter = less(*counter, *taken[i])
	}
	s.weighed = min(less(s.weighed, gone.weighed), s.Requests)
	s.weight = less(s.weight, gone.weight)
	s.Latency.retract(&gone.Latency)
	s.Pulse = s.Pulse.Minus(gone.Pulse)
	for _, endpoint := range gone.Endpoints {
		if i, found := s.Endpoints.find(endpoint.Name); found {
			s.Endpoints[i].retract(endpoint.Counts)
			s.Endpoints[i].Pulse = s.Endpoints[i].Pulse.Minus(endpoint.Pulse)
		}
	}
	s.Endpoints = slices.DeleteFunc(s.Endpoints, func(e Endpoint) bool { return e.Requests == 0 })
}

func (c *Counts) retract(gone Counts) {
	c.Requests = less(c.Requests, gone.Requests)
	c.Errors = less(c.Errors, gone.Errors)
}

// retract trims empty bins, so that the result is stored as if the calls had never been added.
func (l *Latency) retract(gone *Latency) {
	for i, n := range gone.bins {
		if bin := gone.first + i - l.first; bin >= 0 && bin < len(l.bins) {
			l.bins[bin] = less(l.bins[bin], n)
		}
	}
	for len(l.bins) > 0 && l.bins[0] == 0 {
		l.bins = l.bins[1:]
		l.first++
	}
	for len(l.bins) > 0 && l.bins[len(l.bins)-1] == 0 {
		l.bins = l.bins[:len(l.bins)-1]
	}
}

func less(a, b uint64) uint64 { return a - min(a, b) }
