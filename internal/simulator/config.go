package simulator

import (
	"errors"
	"fmt"
	"time"
)

// Config describes a fleet. The same Config always gives the same fleet and records.
type Config struct {
	Seed uint64
	// Services is the number of ordinary services. Intermediaries and the like come on top.
	Services            int
	AddressesPerService int
	// Edges is the number of pairs of caller and callee, not counting a wide join's.
	Edges int
	// Connections is the total over all edges. Each edge gets at least four, so that its direction can be decided.
	Connections int
	// Zipf is the exponent of the edges' popularity. Zero spreads traffic evenly.
	Zipf     float64
	Start    time.Time
	Duration time.Duration
	Mix      Mix
}

// Mix says how much of each difficulty a fleet has. The zero Mix is direct calls, logged at both ends.
type Mix struct {
	// These are fractions of the edges, and add up to at most 1. The rest are direct.

	// OneBackend is several callers, a balancer and one backend.
	OneBackend float64
	// OneCaller is one caller, a balancer and several backends.
	OneCaller float64
	// Routed is a shared balancer whose listeners the inventory declares.
	Routed float64
	// Shared is a shared balancer with one listener, behind which the pairs cannot be known.
	Shared float64
	// Chained is two to four intermediaries in a row.
	Chained float64
	// Looped is a ring of proxies with one exit.
	Looped float64
	// NAT is calls to outside partners through a NAT gateway.
	NAT float64
	// HandedOver is calls to and from an address that passes from one service to another.
	HandedOver float64

	// These are independent chances.

	// HighPort is the chance that a service listens inside the ephemeral range.
	HighPort float64
	// OneEnd is the chance that an edge is logged only at the caller, or only at the callee.
	OneEnd float64
	// Lagged is the chance that the interfaces on an edge's path stamp different times.
	Lagged float64
	// IPv6 is the chance that a direct edge runs over IPv6, on the same interfaces.
	IPv6 float64

	// Rejected and Idle add blocked probes and NODATA lines, as fractions of the connections.
	Rejected, Idle float64
	// WideJoin adds a balancer with more than 10,000 pairs of caller and backend.
	WideJoin bool
	// Hot gives one service and one balancer 100 times the traffic of an average service.
	Hot bool
}

// Standard is the benchmarks' fleet: 10 million records of 5,000 services in one hour, logged at both ends.
func Standard() Config {
	return Config{
		Seed: 1, Services: 5000, AddressesPerService: 20, Edges: 50_000, Connections: 2_500_000, Zipf: 1,
		Start: time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC), Duration: time.Hour,
		Mix: Mix{HighPort: 0.05},
	}
}

// Everything has some of each difficulty.
func Everything() Mix {
	return Mix{
		OneBackend: 0.1, OneCaller: 0.05, Routed: 0.05, Shared: 0.05, Chained: 0.05, Looped: 0.05, NAT: 0.05, HandedOver: 0.05,
		HighPort: 0.15, OneEnd: 0.3, Lagged: 0.3, IPv6: 0.1, Rejected: 0.01, Idle: 0.01, WideJoin: true, Hot: true,
	}
}

func (c Config) validate() error {
	const minServices, maxAddresses = 16, 10_000_000
	m := c.Mix
	switch {
	case c.Services < minServices:
		return fmt.Errorf("a fleet needs at least %d services", minServices)
	case c.AddressesPerService < 1 || c.AddressesPerService > maxAddresses/c.Services:
		return fmt.Errorf("a fleet needs an address for each service, and at most %d in all", maxAddresses)
	case c.Edges < 1 || c.Edges > c.Services*c.Services/8:
		return fmt.Errorf("%d services can have 1 to %d edges", c.Services, c.Services*c.Services/8)
	case c.Start.Unix() <= 0 || c.Duration < time.Minute:
		return errors.New("a fleet needs a start after 1970 and a duration of at least a minute")
	case m.OneBackend+m.OneCaller+m.Routed+m.Shared+m.Chained+m.Looped+m.NAT+m.HandedOver > 1:
		return errors.New("the fractions of the edges add up to more than 1")
	}
	return nil
}
