// Package backstage reads the entities of a Backstage catalog, and says which of them describes a node.
package backstage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// The annotations by which Backstage's own Kubernetes plugin finds an entity's pods. The first is their label too.
const (
	idAnnotation        = "backstage.io/kubernetes-id"
	namespaceAnnotation = "backstage.io/kubernetes-namespace"
	selectorAnnotation  = "backstage.io/kubernetes-label-selector"
)

// Entity has the fields that matter. It decodes from JSON and from YAML.
type Entity struct {
	Kind     string
	Metadata struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	Spec struct{ Owner, System, Domain, Lifecycle string }

	selector labels.Selector
}

// Matters reports whether entities of a kind are nodes, or lend them properties.
func Matters(kind string) bool {
	return slices.Contains([]string{"component", "resource", "system"}, strings.ToLower(kind))
}

// Catalog is the entities of all files. The zero value is empty.
type Catalog struct {
	// named and identified hold components and resources, by their names in lower case and by idAnnotation.
	named, identified map[string][]*Entity
	selecting         []*Entity
	systems           map[string]*Entity
}

// Add takes an entity whose kind Matters. One that is listed twice counts once.
func (c *Catalog) Add(e *Entity) (err error) {
	if e.Metadata.Name == "" {
		return errors.New("it has no metadata.name")
	}
	if c.named == nil {
		c.named = map[string][]*Entity{}
		c.identified = map[string][]*Entity{}
		c.systems = map[string]*Entity{}
	}
	e.Kind = strings.ToLower(e.Kind)
	e.Metadata.Namespace = strings.ToLower(cmp.Or(e.Metadata.Namespace, "default"))
	name := strings.ToLower(e.Metadata.Name)
	if e.Kind == "system" {
		c.systems[e.Metadata.Namespace+"/"+name] = e
		return nil
	}
	if slices.ContainsFunc(c.named[name], func(o *Entity) bool {
		return o.Kind == e.Kind && o.Metadata.Namespace == e.Metadata.Namespace && o.Spec == e.Spec
	}) {
		return nil
	}
	c.named[name] = append(c.named[name], e)
	if text := strings.TrimSpace(e.Metadata.Annotations[selectorAnnotation]); text != "" {
		if e.selector, err = labels.Parse(text); err != nil {
			return fmt.Errorf("%s: %w", selectorAnnotation, err)
		}
		c.selecting = append(c.selecting, e)
	} else {
		id := cmp.Or(e.Metadata.Annotations[idAnnotation], e.Metadata.Name)
		c.identified[id] = append(c.identified[id], e)
	}
	return nil
}

// Empty reports whether no entity can describe a node.
func (c *Catalog) Empty() bool { return len(c.named) == 0 }

// Properties returns what an entity says, with the domain of its system.
func (c *Catalog) Properties(e *Entity) map[string][]string {
	own := map[string]string{
		"owner": e.shorten(e.Spec.Owner), "system": e.shorten(e.Spec.System), "lifecycle": e.Spec.Lifecycle, "tier": e.Metadata.Labels["tier"],
	}
	if system := c.systems[strings.ToLower(e.qualify(e.Spec.System))]; system != nil {
		own["domain"], own["owner"] = system.shorten(system.Spec.Domain), cmp.Or(own["owner"], system.shorten(system.Spec.Owner))
	}
	properties := map[string][]string{}
	for name, value := range own {
		if value != "" {
			properties[name] = []string{value}
		}
	}
	return properties
}

// qualify turns [KIND:][NAMESPACE/]NAME into NAMESPACE/NAME.
func (e *Entity) qualify(reference string) string {
	reference = strings.TrimSpace(reference[strings.IndexByte(reference, ':')+1:])
	if reference == "" || strings.Contains(reference, "/") {
		return reference
	}
	return e.Metadata.Namespace + "/" + reference
}

// shorten gives all spellings of a reference one value. They ignore letter case.
func (e *Entity) shorten(reference string) string {
	return strings.TrimPrefix(strings.ToLower(e.qualify(reference)), "default/")
}
