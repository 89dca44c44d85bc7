//go:build linux

package faults_test

import (
	"strings"
	"syscall"
	"time"
)

// memberTTL is the default of --cluster-ttl.
const memberTTL = 3 * time.Second

// fault does its harm to a cluster of the usual size, and returns the time until new records were visible again. That
// counts from the harm, or from its end where the cluster cannot work without what is absent.
type fault struct {
	name string
	run  func(*cluster) time.Duration
	// cuts says that it needs network namespaces.
	cuts bool
}

func faults() []fault {
	return []fault{
		{name: "kill", run: kill},
		{name: "pause", run: pause},
		{name: "resize", run: growAndShrink},
		{name: "rolling-restart", run: rollingRestart},
		{name: "consul-restart", run: restartConsul},
		{name: "postgres-restart", run: restartPostgres},
		{name: "broker-restart", run: restartBroker},
		{name: "partition", run: partition, cuts: true},
		{name: "isolation", run: isolate, cuts: true},
	}
}

// timed measures a change from its start.
func (c *cluster) timed(change func()) time.Duration {
	began := time.Now()
	change()
	return c.recovered(began)
}

// linger lets a random time of up to the limit pass.
func (c *cluster) linger(limit time.Duration) {
	time.Sleep(time.Duration(c.random.Int64N(int64(limit))))
}

func kill(c *cluster) time.Duration { return c.kill(c.oneOf(c.mortals())) }

func (c *cluster) kill(m *member) time.Duration {
	m.up = false
	return c.timed(m.Kill)
}

func pause(c *cluster) time.Duration {
	m := c.pick(true)
	return c.without(m, func() func() {
		m.Signal(syscall.SIGSTOP)
		return func() { m.Signal(syscall.SIGCONT) }
	})
}

// without keeps a member away until the others have taken over, so that it returns to actors and partitions that are no
// longer its own. It gives the slower of the two recoveries.
func (c *cluster) without(m *member, remove func() (restore func())) time.Duration {
	began := time.Now()
	restore := remove()
	m.up = false
	takeOver := c.recovered(began)
	time.Sleep(memberTTL + time.Second - time.Since(began))
	m.up = true
	return max(takeOver, c.timed(restore))
}

func growAndShrink(c *cluster) (slowest time.Duration) {
	for _, size := range []int{1, 4, 2} {
		slowest = max(slowest, c.timed(func() { c.resize(size) }))
	}
	return slowest
}

// rollingRestart waits only for each member to answer, as an orchestrator does, and counts from the last SIGTERM.
func rollingRestart(c *cluster) time.Duration {
	var last time.Time
	for _, m := range c.mortals() {
		last = time.Now()
		c.stop(m)
		m.start()
	}
	return c.recovered(last)
}

func restartConsul(c *cluster) time.Duration {
	c.consul.Stop()
	c.linger(memberTTL + time.Second)
	c.consul.Start()
	return c.recovered(time.Now())
}

func restartPostgres(c *cluster) time.Duration {
	c.postgres.Stop()
	c.linger(2 * time.Second)
	c.postgres.Start()
	return c.recovered(time.Now())
}

func restartBroker(c *cluster) time.Duration {
	c.regions[c.random.IntN(len(c.regions))].restart(func() { c.linger(2 * time.Second) })
	return c.recovered(time.Now())
}

// partition cuts one member off from the others, while all of them still reach Consul, the store and the brokers.
func partition(c *cluster) time.Duration {
	m := c.pick(true)
	return c.without(m, func() func() { return m.machine.cut("iifname eth0 drop") })
}

// isolate cuts one member off from everything but its users, with its connections left open.
func isolate(c *cluster) time.Duration {
	m := c.pick(true)
	port := m.URL[strings.LastIndex(m.URL, ":")+1:]
	return c.without(m, func() func() {
		return m.machine.cut("tcp dport " + port + " accept ; tcp sport " + port + " accept ; drop")
	})
}
