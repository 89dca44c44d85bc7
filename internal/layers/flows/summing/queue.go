package summing

import "github.com/svcmap/svcmap/internal/graph/topology"

// queuedRow is a row whose witness has no number yet. Some inputs have about as many witnesses as rows, and to number
// each as it comes would wait for memory at every record.
type queuedRow struct {
	row     topology.Row
	witness topology.Witness
	key     uint64
	window  *window
	// glimpse is offered to a family's sample if it has counts. A router's sample takes only its connection.
	glimpse topology.Glimpse
}

// queue holds a few rows, while the memory that they need is fetched.
type queue struct {
	rows   [64]queuedRow
	length int
}

// next returns the place for the row being described, with an empty witness.
func (q *queue) next(r *subject) *queuedRow {
	r.queued = true
	next := &q.rows[q.length]
	next.witness = topology.Witness{}
	next.window = r.window
	return next
}

// enqueue completes what next began.
func (s *Summer) enqueue(row *topology.Row) {
	q := &s.queue.rows[s.queue.length]
	q.row = *row
	q.key = witnessKey(q.window.number, &q.witness)
	s.witnesses.reserve(len(s.queue.rows))
	s.witnesses.fetch(q.key, q.key)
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
		q.row.Witness = s.numberByKey(q.window, q.key, &q.witness)
		samples.Fetch(q.row.Witness)
	}
	for i := range rows {
		*s.table.Next() = rows[i].row
		s.table.Push()
		samples.FetchEnd(rows[i].row.Witness)
	}
	for i := range rows {
		switch q := &rows[i]; {
		case q.witness.Vantage == topology.AtRouter:
			samples.AddConnection(q.row.Witness, q.glimpse.Connection)
		case q.witness.Family != 0 && q.glimpse.Counts != topology.Counts{}:
			samples.Add(q.row.Witness, &q.glimpse)
		}
	}
}
