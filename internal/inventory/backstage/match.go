package backstage

import (
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// Match returns the entity that describes a node, or nil if none does or several have an equal claim.
// Each of podLabels is KEY=VALUE,KEY=VALUE.
func (c *Catalog) Match(id string, aliases, podLabels []string) *Entity {
	namespace, name, namespaced := strings.Cut(id, "/")
	if !namespaced {
		namespace = ""
		name = id
	}
	if fact.NodeName(name) == id { // a machine is often named after what runs on it
		name = ""
	}
	var aliased []*Entity
	for _, alias := range aliases {
		aliased = append(aliased, c.named[strings.ToLower(alias)]...)
	}
	for _, candidates := range [][]*Entity{c.annotated(podLabels), slices.Clone(c.named[strings.ToLower(name)]), aliased} {
		candidates = slices.DeleteFunc(candidates, func(e *Entity) bool {
			only := e.Metadata.Annotations[namespaceAnnotation]
			return namespaced && only != "" && only != namespace
		})
		if len(candidates) > 0 {
			return choose(candidates, namespace)
		}
	}
	return nil
}

func (c *Catalog) annotated(podLabels []string) (found []*Entity) {
	for _, text := range podLabels {
		set, _ := labels.ConvertSelectorToLabelsMap(text) // an API server accepts only labels that this does
		found = append(found, c.identified[set[idAnnotation]]...)
		for _, e := range c.selecting {
			if e.selector.Matches(set) {
				found = append(found, e)
			}
		}
	}
	return found
}

// choose prefers the entities that name the node's namespace.
func choose(candidates []*Entity, namespace string) *Entity {
	near := slices.DeleteFunc(slices.Clone(candidates), func(e *Entity) bool {
		return e.Metadata.Namespace != namespace && (namespace == "" || e.Metadata.Annotations[namespaceAnnotation] != namespace)
	})
	if len(near) > 0 {
		candidates = near
	}
	if len(slices.Compact(candidates)) > 1 {
		return nil
	}
	return candidates[0]
}

// Guesses yields the ids that flow records, metrics and traces would likely give to entities.
func (c *Catalog) Guesses() iter.Seq2[string, *Entity] {
	return func(yield func(string, *Entity) bool) {
		for _, namesakes := range c.named {
			for _, e := range namesakes {
				id := e.Metadata.Name
				if namespace := e.Metadata.Annotations[namespaceAnnotation]; namespace != "" {
					id = namespace + "/" + id
				} else if len(namesakes) > 1 {
					id = e.Metadata.Namespace + "/" + id
				}
				if c.Match(id, nil, nil) == e && !yield(id, e) {
					return
				}
			}
		}
	}
}
