//go:build linux

package faults_test

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	// A stall takes in about 4.5 MB of records a second, and at least leastStall seconds' worth.
	stallConnectionsPerSecond = 9000
	leastStall                = 20
	stallMessages             = 900
)

// stall freezes the store while a backlog builds up. The first third of it fills the members' buffers; the rest must
// stay in Kafka. It returns the time that the members take to catch up.
func (c *cluster) stall(length time.Duration) time.Duration {
	ch := c.nextChapter(stallConnectionsPerSecond*max(int(length.Seconds()), leastStall), stallMessages)
	third := len(ch.messages) / 3
	feed := func(messages [][]byte, above float64) (lag, memory float64, bytes int) {
		began := time.Now()
		for place, message := range messages {
			c.produce(place, message)
			bytes += len(message)
			time.Sleep(time.Until(began.Add(length * time.Duration(place) / stallMessages)))
		}
		c.awaitStage("store")
		return c.steadyLag(above), c.total("process_resident_memory_bytes"), bytes
	}
	c.postgres.Pause()
	lagBefore, memoryBefore, _ := feed(ch.messages[:third], -1)
	lag, memory, backlog := feed(ch.messages[third:], lagBefore+float64(third))
	catchUp := c.timed(c.postgres.Resume)

	c.t.Logf("store stalled for %v: while %d MB more arrived, lag went from %.0f to %.0f messages, and all members' memory from %.0f to %.0f MB",
		length, backlog/1e6, lagBefore, lag, memoryBefore/1e6, memory/1e6)
	assert.Less(c.t, memory-memoryBefore, float64(backlog)/2)
	return catchUp
}

// steadyLag waits until the lag is above a number of messages, and the members have stopped reading.
func (c *cluster) steadyLag(above float64) float64 {
	const metric = "svcmap_kafka_lag_messages"
	lag := c.total(metric)
	c.await("the lag to stand still", func() error {
		earlier := lag
		time.Sleep(1500 * time.Millisecond) // lag is measured each second
		lag = c.total(metric)
		if lag != earlier || lag <= above {
			return fmt.Errorf("it went from %.0f to %.0f, and must pass %.0f", earlier, lag, above)
		}
		return nil
	})
	return lag
}

func (c *cluster) total(metric string) (sum float64) {
	for _, m := range c.those(true) {
		sum += m.Metric(metric)
	}
	return sum
}
