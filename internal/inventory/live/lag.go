package live

import "time"

const (
	// reportSeconds is how long after an address is first used its source may say so. A kubelet looks once a second.
	reportSeconds = 2
	// silentAfter is when a source is no longer waited for. It is less than an agent that stops waits for its answer.
	silentAfter = 8 * time.Second
)

func (l *live) noteConfirmed() {
	l.confirmed.Store(l.journal.Confirmed(l.journal.Now().Add(-silentAfter)).Unix())
}

// Unconfirmed returns the Unix seconds, from and until, of which a live source is about to say more. There are none
// unless such a source is being heard.
func (d *Directory) Unconfirmed() (from, until int64) {
	if d.live == nil {
		return 0, 0
	}
	now := d.live.journal.Now()
	confirmed := d.live.confirmed.Load()
	if now.Sub(time.Unix(confirmed, 0)) > silentAfter {
		return 0, 0
	}
	// A record from further ahead has a wrong clock, which no wait mends.
	return confirmed - reportSeconds, now.Unix() + reportSeconds
}
