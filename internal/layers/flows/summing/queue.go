package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// queuedRow is a row whose observation has no number yet. Some inputs have about as many observations as rows, and to number
// each as it comes would wait for memory at every record.
type queuedRow struct {
	row         aggregate.Row
	observation aggregate.Observation
	key         uint64
	window      *window
	// glimpse is offered to a family's sample if it has counts. A router's sample takes only its connection.
	glimpse aggregate.Glimpse
}

// queue holds a few rows, while the memory that they need is fetched.
type queue struct {
	rows   [64]queuedRow
	length int
}

// next returns the place for the row being described, with an empty observation.
func (q *queue) next(r *subject) *queuedRow {
	r.queued = true
	next := &q.rows[q.length]
	next.observation = aggregate.Observation{}
	next.window = r.window
	return next
}

// enqueue completes what next began.
func (s *Summer) enqueue(row *aggregate.Row) {
	q := &s.queue.rows[s.queue.length]
	q.row = *row
	q.key = observationKey(q.window.number, &q.observation)
	s.observations.reserve(len(s.queue.rows))
	s.observations.fetch(q.key, q.key)
	s.queue.length++
	if s.queue.length == len(s.queue.rows) {
		s.flushQueue()
	}
}

func (s *Summer) flushQueue() {
	rows := s.queue.rows[:s.queue.length]
	s.queue.length = 0
	samples := &s.dictionary.Samples
	for i := range rows {
		q := &rows[i]
		q.row.Observation = s.numberByKey(q.window, q.key, &q.observation)
		samples.Fetch(q.row.Observation)
	}
	for i := range rows {
		*s.table.Next() = rows[i].row
		s.table.Push()
		samples.FetchEnd(rows[i].row.Observation)
	}
	for i := range rows {
		switch q := &rows[i]; {
		case q.observation.Vantage == topology.AtRouter:
			samples.AddConnection(q.row.Observation, q.glimpse.Connection)
		case q.observation.Family != 0 && q.glimpse.Counts != topology.Counts{}:
			samples.Add(q.row.Observation, &q.glimpse)
		}
	}
}
