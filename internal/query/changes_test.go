package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSlowSubscriberIsDropped(t *testing.T) {
	slow := make(chan Batch, backlog)
	quick := make(chan Batch, backlog)
	hub := changeHub{subscribers: map[chan Batch]bool{slow: true, quick: true}}
	for n := range 2 * backlog {
		hub.publish(t.Context(), Batch{n})
		assert.Equal(t, Batch{n}, <-quick)
	}
	received := 0
	for range slow {
		received++
	}
	assert.Equal(t, backlog, received)
}
