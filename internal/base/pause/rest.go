package pause

import (
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Rest keeps work that fails from being tried again at once. It doubles with each failure in a row. The zero value has
// had no failure.
type Rest struct {
	Until   time.Time
	lengths backoff.ExponentialBackOff
}

// Failed begins a rest.
func (r *Rest) Failed(now time.Time, shortest, longest time.Duration) {
	r.lengths.InitialInterval = shortest
	r.lengths.MaxInterval = longest
	r.lengths.Multiplier = 2
	r.Until = now.Add(r.lengths.NextBackOff())
}
