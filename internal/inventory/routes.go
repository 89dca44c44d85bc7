package inventory

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// datedRoute is a backend that a listener had for a time.
type datedRoute struct {
	span
	target string
}

func (s *Service) addRoute(f fact.Fact) {
	if s.Kind == topology.Service {
		s.Kind = kindOf(fact.Route)
	}
	if what := f.What.Value(); what.Value != "" && s.Kind.Intermediary() {
		if s.datedRoutes == nil {
			s.datedRoutes = map[uint16][]datedRoute{}
		}
		s.datedRoutes[what.Port] = append(s.datedRoutes[what.Port], datedRoute{span{f.From, f.Until}, what.Value})
	}
}

// RoutesDuring returns the listeners that had just one backend in [from, until), in Unix seconds.
// One that had none then is given the last that it had before, or else the first.
func (s *Service) RoutesDuring(from, until int64) map[uint16]string {
	if len(s.datedRoutes) == 0 {
		return s.Routes
	}
	routes := map[uint16]string{}
	for port, history := range s.datedRoutes {
		if targets := targetsIn(history, nearest(history, span{from, until})); len(targets) == 1 {
			routes[port] = targets[0]
		}
	}
	maps.Copy(routes, s.writtenRoutes)
	return routes
}

// nearest returns the asked span if some route held in it. The history is in order of time.
func nearest(history []datedRoute, asked span) span {
	last := history[0].from + 1
	for _, r := range history {
		if r.from < asked.until {
			last = max(last, r.until)
		}
	}
	if last > asked.from && history[0].from < asked.until {
		return asked
	}
	return span{last - 1, last}
}

func targetsIn(history []datedRoute, during span) (targets []string) {
	for _, r := range history {
		if r.from < during.until && during.from < r.until && !slices.Contains(targets, r.target) {
			targets = append(targets, r.target)
		}
	}
	return targets
}
