package lane

import "time"

// Work that fails rests before its next try, twice as long each time. Each failure costs the lane its caches.
const (
	shortestRest      = 250 * time.Millisecond
	longestPeriodRest = 30 * time.Second
	longestAsideRest  = 5 * time.Minute
)

type rest struct {
	length time.Duration
	until  time.Time
	// why is the last failure.
	why string
}

func (r *rest) failed(now time.Time, longest time.Duration) {
	r.length = min(max(2*r.length, shortestRest), longest)
	r.until = now.Add(r.length)
}

func (r *rest) resting(now time.Time) bool { return r != nil && now.Before(r.until) }
