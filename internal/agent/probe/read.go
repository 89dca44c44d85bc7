//go:build linux

package probe

import (
	"errors"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

const (
	entriesAtOnce = 2048
	// handshakePatience is how long a SYN may wait for an answer. It is sent again after a second, so one may be lost.
	handshakePatience = 2500 * time.Millisecond
)

// progress is a connection's counts at the last reading, and how much of them has been reported.
type progress struct{ read, reported [2]ledger.Counts }

// Read returns what each connection has sent since the last reading, and frees the room of those that sent nothing.
// The kernel's counts only grow, so reading them loses no packet. A handshake is held back until it is answered or
// has timed out.
func (p *Probe) Read() ([]ledger.Sighting, error) {
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime); err != nil {
		return nil, err
	}
	return p.readAt(time.Now(), uptime.Nano())
}

// readAt is given the time by both clocks.
func (p *Probe) readAt(now time.Time, uptimeNS int64) ([]ledger.Sighting, error) {
	var sightings []ledger.Sighting
	err := p.each(func(k *key, c *connection) error {
		before, known := p.tracked[*k]
		age := time.Duration(uptimeNS - int64(c.BeganNS))
		switch {
		case c.failure() == ledger.TimedOut && age < handshakePatience:
			p.tracked[*k] = progress{read: c.counts()}
			return nil
		case known && c.counts() == before.read:
			delete(p.tracked, *k)
			if err := p.kernel.Maps["connections"].LookupAndDelete(k, c); err != nil {
				return err
			}
		default:
			p.tracked[*k] = progress{read: c.counts(), reported: c.counts()}
		}
		if c.counts() != before.reported {
			sighting := c.since(before.reported, k)
			sighting.Start = p.lastRead
			if sighting.Fresh {
				sighting.Start = now.Add(-age)
			}
			sightings = append(sightings, sighting)
		}
		return nil
	})
	p.lastRead = now
	return sightings, err
}

// Connections counts those that had room in the kernel after the last reading.
func (p *Probe) Connections() int { return len(p.tracked) }

func (p *Probe) each(visit func(*key, *connection) error) error {
	keys := make([]key, entriesAtOnce)
	values := make([]connection, entriesAtOnce)
	var cursor ebpf.MapBatchCursor
	for last := false; !last; {
		n, err := p.kernel.Maps["connections"].BatchLookup(&cursor, keys, values, nil)
		if last = errors.Is(err, ebpf.ErrKeyNotExist); err != nil && !last {
			return err
		}
		for i := range n {
			if err := visit(&keys[i], &values[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
