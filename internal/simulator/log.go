package simulator

import (
	"io"
	"iter"
	"slices"
)

// Log is a set of flow records, computed when written. Its methods are safe for concurrent use.
type Log struct {
	streams []stream
	// offsets holds the index of each stream's first record.
	offsets []int
	records int
}

// stream is the connections of one route, in time order.
type stream struct {
	route     *route
	sightings []sighting
	count     int
	// at gives the id and start of a connection.
	at func(i int) (id uint64, start int64)
}

func (s *stream) connection(i int) connection {
	id, start := s.at(i)
	return connection{s.route, id, start}
}

// lines is the number of records for each connection.
func (s *stream) lines() int {
	if s.route.outcome != accepted {
		return 1
	}
	return 2 * len(s.sightings)
}

func (s *stream) record(c connection, line int, r *record) {
	c.record(s.sightings[line/2], line%2 == 1, r)
}

func (l *Log) add(r *route, count int, at func(int) (uint64, int64)) {
	if count == 0 {
		return
	}
	s := stream{route: r, sightings: r.sightings(), count: count, at: at}
	l.streams = append(l.streams, s)
	l.offsets = append(l.offsets, l.records)
	l.records += count * s.lines()
}

// Len is the number of records, NODATA lines included.
func (l *Log) Len() int { return l.records }

// Write writes the records in the order in which their connections started.
func (l *Log) Write(w io.Writer, format Format) error {
	return writeRecords(w, format, l.inTimeOrder)
}

// WriteShuffled writes the records in a seeded random order, in constant memory.
func (l *Log) WriteShuffled(w io.Writer, format Format, seed uint64) error {
	return writeRecords(w, format, func(yield func(*record) bool) {
		order := newPermutation(l.records, seed)
		var r record
		for i := range l.records {
			l.recordAt(order.at(i), &r)
			if !yield(&r) {
				return
			}
		}
	})
}

func (l *Log) recordAt(index int, r *record) {
	after, _ := slices.BinarySearch(l.offsets, index+1)
	s := &l.streams[after-1]
	index -= l.offsets[after-1]
	s.record(s.connection(index/s.lines()), index%s.lines(), r)
}

func (l *Log) inTimeOrder(yield func(*record) bool) {
	var r record
	for s, c := range l.connections() {
		for line := range s.lines() {
			s.record(c, line, &r)
			if !yield(&r) {
				return
			}
		}
	}
}

// connections merges the streams by time. Each stream waits in a calendar under the second of its next connection.
func (l *Log) connections() iter.Seq2[*stream, connection] {
	type cursor struct{ stream, next int }
	return func(yield func(*stream, connection) bool) {
		calendar := map[int64][]cursor{}
		now := int64(1<<63 - 1)
		for i := range l.streams {
			_, start := l.streams[i].at(0)
			calendar[start] = append(calendar[start], cursor{stream: i})
			now = min(now, start)
		}
		for ; len(calendar) > 0; now++ {
			for _, due := range calendar[now] {
				for s := &l.streams[due.stream]; due.next < s.count; due.next++ {
					c := s.connection(due.next)
					if c.start > now {
						calendar[c.start] = append(calendar[c.start], due)
						break
					}
					if !yield(s, c) {
						return
					}
				}
			}
			delete(calendar, now)
		}
	}
}
