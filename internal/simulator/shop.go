package simulator

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"
)

// Shop is a hand-designed online shop with a daily rhythm, in which a deploy adds a bad dependency.
type Shop struct {
	network network
	routes  []*route
	deploy  time.Time
	// deployed is the route that exists from the deploy on.
	deployed *route
	faults   []Fault
	// tracesAll ends the sampling of requests at the deploy.
	tracesAll bool
	// rates gives those of the mesh in each condition.
	rates func() []meshRates
}

// NewShop returns the shop in which, from the incident on, tier-1 checkout calls tier-3 recommendations, which cannot
// take the load.
func NewShop(incident time.Time) *Shop {
	return newShop(incident, Fault{Service: "recommendations", Errors: 0.3, Delay: 400 * time.Millisecond, Start: incident})
}

// NewShopWithFaults returns the shop in which that deploy does no harm by itself, and every request after it is traced.
func NewShopWithFaults(deploy time.Time, faults ...Fault) *Shop {
	s := newShop(deploy, faults...)
	s.tracesAll = true
	return s
}

func newShop(deploy time.Time, faults ...Fault) *Shop {
	s := &Shop{deploy: deploy, faults: faults}
	s.rates = sync.OnceValue(s.measureRates)
	named := map[string]*node{}
	for _, n := range shopNodes() {
		named[n.name] = s.network.add(&node{name: n.name, kind: n.kind, port: n.port, owner: n.owner, tier: n.tier, domain: n.domain}, n.hosts)
	}
	listeners := map[string]uint16{"web": 443, "mobile-api": 8443}
	for _, call := range append(shopCalls(), deployedCall()) {
		r := &route{weight: call.perMinute / 60}
		for name := range strings.FieldsSeq(call.path) {
			r.path = append(r.path, named[name])
		}
		if entry := r.path[1]; entry.name == "edge-lb" {
			r.listener = listeners[r.callee().name]
			entry.routes = append(entry.routes, fmt.Sprintf("%d=%s", r.listener, r.callee().name))
		}
		s.routes = append(s.routes, r)
	}
	s.deployed = s.routes[len(s.routes)-1]
	return s
}

// Log returns the connections that start in [from, to), by whole seconds.
// Each second's records are always the same, so the logs of adjacent ranges add up to the log of both.
func (s *Shop) Log(from, to time.Time) *Log {
	log := &Log{}
	for i, r := range s.routes {
		seed := derive(0, uint64(i))
		first := from.Unix()
		if r == s.deployed {
			first = max(first, s.deploy.Unix())
		}
		var starts []int64
		for second := first; second < to.Unix(); second++ {
			if fraction(derive(seed, uint64(second))) < r.weight*rhythm(second) {
				starts = append(starts, second)
			}
		}
		log.add(r, len(starts), func(i int) (uint64, int64) { return derive(seed, uint64(starts[i])), starts[i] })
	}
	return log
}

func (r *route) joins(caller, callee string) bool {
	return r.path[0].name == caller && r.callee().name == callee
}

// rhythm is the share of peak traffic: all of it at 18:00 UTC, and a third at 06:00.
func rhythm(second int64) float64 { return (2 + math.Cos(angleOfDay(second))) / 3 }

// peakSeconds is the integral of the rhythm: how long the traffic between two times would take at the peak.
func peakSeconds(from, to int64) float64 {
	wave := (math.Sin(angleOfDay(to)) - math.Sin(angleOfDay(from))) * daySeconds / (2 * math.Pi)
	return (2*float64(to-from) + wave) / 3
}

const daySeconds = 24 * 3600

func angleOfDay(second int64) float64 {
	const peak = 18 * 3600
	return 2 * math.Pi * float64((second-peak)%daySeconds) / daySeconds
}

// WriteInventory writes the inventory, as CSV, with each node's health at the given time.
// It declares the ports, because a second of traffic is too little to learn them from.
func (s *Shop) WriteInventory(w io.Writer, at time.Time) error {
	health := s.healthAt(at)
	inside := func(n *node, value string) string {
		if n.kind == kindExternal {
			return ""
		}
		return value
	}
	return s.network.writeInventory(w,
		column{"ports", func(n *node, _ int) string { return n.listening() }},
		column{"zone", func(n *node, host int) string { return inside(n, "zone-"+string(rune('a'+host%3))) }},
		column{"health", func(n *node, _ int) string { return inside(n, cmp.Or(health[n.name], "healthy")) }},
		column{"simulated", func(*node, int) string { return "true" }},
	)
}

// listening is the node's port for an inventory. Declared routes name their own listeners.
func (n *node) listening() string {
	if n.port == 0 || len(n.routes) > 0 {
		return ""
	}
	return fmt.Sprint(n.port)
}
