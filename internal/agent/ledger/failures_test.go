package ledger

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const caller, callee = "10.0.0.1:40000", "10.0.0.2:80"

// replied is a sighting in which the callee sent two packets of a size.
func replied(s Sighting, size uint64) Sighting {
	s.Sent[slices.Index(s.Ends[:], end(callee))].Counts = Counts{2 * size, 2 * min(size, 1)}
	return s
}

func failed(how Failure, after time.Duration) Sighting {
	s := replied(opened(caller, callee), 0)
	s.Failure = how
	s.Start = s.Start.Add(after)
	return s
}

func TestOnlyAProgramGivesASignOfLife(t *testing.T) {
	later := opened(caller, callee)
	later.Fresh = false
	for name, c := range map[string]struct {
		Sighting
		denied, unanswered bool
	}{
		"accepted":            {Sighting: replied(opened(caller, callee), 44)},
		"a short reply":       {Sighting: replied(later, bareSegment4+1)},
		"a datagram":          {Sighting: replied(heard(UDP, caller, callee), 30)},
		"acknowledged":        {Sighting: replied(later, bareSegment4), unanswered: true},
		"reset later":         {Sighting: replied(later, 40), unanswered: true},
		"silent later":        {Sighting: replied(later, 0), unanswered: true},
		"datagrams, no reply": {Sighting: replied(heard(UDP, caller, callee), 0), unanswered: true},
		"refused":             {Sighting: failed(Refused, 0), denied: true},
		"timed out":           {Sighting: failed(TimedOut, 0), denied: true, unanswered: true},
	} {
		l := New("machine", "", began, 10)
		l.Add([]Sighting{c.Sighting}, machine(nil))
		records := l.Drain()
		require.NotEmpty(t, records, name)
		for _, record := range records {
			assert.Equal(t, [2]bool{c.denied, c.unanswered}, [2]bool{record.Denied, record.Unanswered}, name)
		}
	}
}

func TestARepeatedSYNIsNoNewAttempt(t *testing.T) {
	l := New("machine", "", began, 10)
	records := func(s Sighting) int {
		l.Add([]Sighting{s}, machine(nil))
		return len(l.Drain())
	}
	assert.Equal(t, 1, records(failed(TimedOut, 0)))
	assert.Zero(t, records(failed(TimedOut, 7*time.Second)))
	assert.Zero(t, records(failed(Refused, time.Minute)))
	assert.Equal(t, 1, records(failed(TimedOut, longestHandshake)), "the port is used again")
	assert.Equal(t, 2, records(opened(caller, callee)), "it got through after all")
	assert.Equal(t, 1, records(failed(Refused, longestHandshake+time.Second)))
}
