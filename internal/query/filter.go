package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Condition asks whether a property holds one of some values, in any letter case. The empty value stands for none.
type Condition struct {
	Property string
	Values   []string
	Negated  bool
}

// Filter is a list of conditions.
type Filter []Condition

// ParseFilter reads NAME=VALUE and NAME!=VALUE. Those with one name and sign become one condition.
func ParseFilter(terms []string) (Filter, error) {
	var filter Filter
	for _, term := range terms {
		name, value, found := strings.Cut(term, "=")
		name, negated := strings.CutSuffix(name, "!")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(strings.TrimPrefix(value, "="))
		if !found || name == "" {
			return nil, fmt.Errorf("%q is not PROPERTY=VALUE or PROPERTY!=VALUE", term)
		}
		i := slices.IndexFunc(filter, func(c Condition) bool { return strings.EqualFold(c.Property, name) && c.Negated == negated })
		if i < 0 {
			i = len(filter)
			filter = append(filter, Condition{Property: name, Negated: negated})
		}
		filter[i].Values = append(filter[i].Values, value)
	}
	return filter, nil
}

// subject is one end of a link, or a whole node, with its properties.
type subject struct {
	endpoint   topology.Endpoint
	properties *messages.Properties
}

// values prefers the endpoint's own zone and network to the node's, which may have several.
func (s subject) values(name string) []string {
	var own string
	switch strings.ToLower(name) {
	case "id":
		own = s.endpoint.Name()
	case "kind":
		own = s.endpoint.Kind().String()
	case "zone":
		own, _ = s.endpoint.Place()
	case "network":
		_, own = s.endpoint.Place()
	}
	if own != "" {
		return []string{own}
	}
	return s.property(name)
}

// property takes a name in any letter case.
func (s subject) property(name string) []string {
	if values := properties.Values(s.properties, name); values != nil {
		return values
	}
	for _, property := range s.properties.GetList() {
		if strings.EqualFold(property.Name, name) {
			return property.Values
		}
	}
	return nil
}

func (s subject) meets(c Condition) bool {
	held := s.values(c.Property)
	return c.Negated != slices.ContainsFunc(c.Values, func(wanted string) bool {
		return wanted == "" && len(held) == 0 || slices.ContainsFunc(held, func(v string) bool { return strings.EqualFold(v, wanted) })
	})
}

func (s subject) meetsAll(f Filter) bool {
	return !slices.ContainsFunc(f, func(c Condition) bool { return !s.meets(c) })
}

func (s subject) meetsAny(f Filter) bool { return slices.ContainsFunc(f, s.meets) }

// keeps reports whether the filters let an edge between two subjects through.
func (s *Scope) keeps(caller, callee subject) bool {
	switch {
	case caller.meetsAny(s.Hide) || callee.meetsAny(s.Hide):
		return false
	case s.BothEnds:
		return caller.meetsAll(s.Filter) && callee.meetsAll(s.Filter)
	}
	return caller.meetsAll(s.Filter) || callee.meetsAll(s.Filter)
}

// lists reports whether the filters let a node through.
func (s *Scope) lists(node subject) bool { return node.meetsAll(s.Filter) && !node.meetsAny(s.Hide) }
