// Package properties converts, compares and patches the properties of a node.
package properties

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// From builds the message for a set of properties.
func From(set map[string][]string) *messages.Properties {
	list := make([]*messages.Property, 0, len(set))
	for name, values := range set {
		if len(values) > 0 {
			list = append(list, &messages.Property{Name: name, Values: values})
		}
	}
	return sorted(list)
}

// Show returns the properties as users see them.
func Show(properties *messages.Properties) map[string]servicemap.Values {
	shown := make(map[string]servicemap.Values, len(properties.GetList()))
	for _, property := range properties.GetList() {
		shown[property.Name] = property.Values
	}
	return shown
}

// Values returns what one property holds.
func Values(properties *messages.Properties, name string) []string {
	for _, property := range properties.GetList() {
		if property.Name == name {
			return property.Values
		}
	}
	return nil
}

// Diff returns the change that turns one set into the other.
func Diff(before, after *messages.Properties) *messages.Properties {
	var change []*messages.Property
	for _, property := range after.GetList() {
		if !slices.Equal(Values(before, property.Name), property.Values) {
			change = append(change, property)
		}
	}
	for _, property := range before.GetList() {
		if Values(after, property.Name) == nil {
			change = append(change, &messages.Property{Name: property.Name})
		}
	}
	return sorted(change)
}

// Apply returns the set after a change.
func Apply(before, change *messages.Properties) *messages.Properties {
	after := slices.Clone(change.List)
	for _, property := range before.GetList() {
		if !slices.ContainsFunc(change.List, func(changed *messages.Property) bool { return changed.Name == property.Name }) {
			after = append(after, property)
		}
	}
	return sorted(slices.DeleteFunc(after, func(property *messages.Property) bool { return len(property.Values) == 0 }))
}

func sorted(list []*messages.Property) *messages.Properties {
	slices.SortFunc(list, func(a, b *messages.Property) int { return strings.Compare(a.Name, b.Name) })
	return &messages.Properties{List: list}
}
