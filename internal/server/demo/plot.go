package demo

import (
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
)

const (
	// The deploy is older than the time that a diagnosis takes for normal, and the faults are younger.
	deployAge  = 30 * time.Minute
	failingAge = 200 * time.Second
	slowAge    = 140 * time.Second
	// Each fault comes back once a diagnosis has a calm time to compare with again.
	faultLasts = 8 * time.Minute
	faultEvery = 28 * time.Minute
)

// Plot is what happens to the shop.
type Plot struct {
	// Deploy makes checkout call recommendations. It is at the start of a window, so that a diff across it is clean.
	Deploy time.Time
	// Failing comes and goes with a release of its service. Slow has nothing to do with it.
	Failing, Slow simulator.Fault
}

// plotFor returns the plot of a demo that starts at a time.
func plotFor(start time.Time) Plot {
	recurring := func(fault simulator.Fault, age time.Duration) simulator.Fault {
		fault.Start = start.Add(-age).Truncate(scrapeEvery)
		fault.Lasts = faultLasts
		fault.Every = faultEvery
		return fault
	}
	return Plot{
		Deploy:  start.Add(-deployAge).Truncate(window),
		Failing: recurring(simulator.Fault{Service: "recommendations", Errors: 0.4}, failingAge),
		Slow:    recurring(simulator.Fault{Service: "pricing", Delay: 350 * time.Millisecond}, slowAge),
	}
}

// markers lists the deploys in [from, to), by whole seconds.
func (p *Plot) markers(from, to time.Time) (markers []servicemap.Marker) {
	for second := from.Unix(); second < to.Unix(); second++ {
		at := time.Unix(second, 0)
		mark := func(service, text string) {
			markers = append(markers, servicemap.Marker{Time: at, Service: service, Text: text})
		}
		failing := p.Failing.ActiveAt(at)
		wasFailing := p.Failing.ActiveAt(at.Add(-time.Second))
		switch {
		case at.Equal(p.Deploy.Add(-2 * time.Hour)):
			mark("catalog", "Deployed v5.2.1")
		case at.Equal(p.Deploy):
			mark("checkout", "Deployed v2.14.0: suggestions in the basket")
		case failing && !wasFailing:
			mark(p.Failing.Service, "Deployed v1.8.0: a new ranking")
		case wasFailing && !failing:
			mark(p.Failing.Service, "Rolled back to v1.7.4")
		}
	}
	return markers
}
