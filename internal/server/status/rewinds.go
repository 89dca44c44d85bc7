package status

import "time"

// rewindsShownFor is how long the status tells of a loss. Answers keep their gap for good.
const rewindsShownFor = 24 * time.Hour

// Rewind is a time in which the store acknowledged writes that it later lost, as in a failover.
type Rewind struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (o *Operator) recentRewinds() (recent []Rewind) {
	for _, rewind := range o.Env.Rewinds.All() {
		if o.Env.Now().Sub(rewind.To) < rewindsShownFor {
			recent = append(recent, Rewind(rewind))
		}
	}
	return recent
}
