package export

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	defaultNamespace = "default"
	// notKnown fills the fields that Backstage requires.
	notKnown = "unknown"
)

var (
	backstageName = regexp.MustCompile(`^[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$`)
	backstageRef  = regexp.MustCompile(`(?i)^((?:group|user):)?([a-z0-9][-a-z0-9]*/)?([^/]+)$`)
)

type entity struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Metadata   metadata `yaml:"metadata"`
	Spec       struct {
		Type      string   `yaml:"type"`
		Lifecycle freeText `yaml:"lifecycle,omitempty"`
		Owner     string   `yaml:"owner"`
		DependsOn []string `yaml:"dependsOn,omitempty"`
	} `yaml:"spec"`
}

// reference has the kind, for which dependsOn has no default.
func (e *entity) reference() string {
	return strings.ToLower(e.Kind + ":" + e.Metadata.Namespace + "/" + e.Metadata.Name)
}

// Backstage writes a catalog file with an entity for each named node.
func Backstage(w io.Writer, m *servicemap.Map) error {
	entities, byID := entitiesOf(m.Nodes)
	for _, edge := range m.Edges {
		switch caller, callee := byID[edge.Source], byID[edge.Target]; {
		case caller == nil || caller == callee:
		case callee == nil:
			annotate(caller, "svcmap/unnamed-dependencies", edge.Target)
		case edge.Inferred:
			annotate(caller, "svcmap/possible-dependencies", callee.reference())
		default:
			caller.Spec.DependsOn = append(caller.Spec.DependsOn, callee.reference())
		}
	}
	return writeDocuments(w, entities)
}

func annotate(e *entity, name, value string) {
	const longest = 4096
	switch list := e.Metadata.Annotations[name]; {
	case list == "":
		e.Metadata.Annotations[name] = freeText(value)
	case len(list) < longest:
		e.Metadata.Annotations[name] = list + ", " + freeText(value)
	case !strings.HasSuffix(string(list), "..."):
		e.Metadata.Annotations[name] = list + ", ..."
	}
}

func entitiesOf(nodes []servicemap.Node) (entities []*entity, byID map[string]*entity) {
	byID = map[string]*entity{}
	taken := map[string]bool{}
	for i := range nodes {
		if nodes[i].Kind == topology.Address.String() || nodes[i].Kind == topology.Internet.String() {
			continue
		}
		e := entityOf(&nodes[i])
		for seed := nodes[i].ID; taken[e.reference()]; seed += "-" { // Backstage ignores letter case
			e.Metadata.Name = hashedLabel(seed)
		}
		entities = append(entities, e)
		byID[nodes[i].ID] = e
		taken[e.reference()] = true
	}
	return entities, byID
}

func entityOf(node *servicemap.Node) *entity {
	namespace, name, nested := strings.Cut(node.ID, "/")
	if !nested || !dnsLabel.MatchString(namespace) {
		namespace = defaultNamespace
		name = node.ID
	}
	e := &entity{APIVersion: "backstage.io/v1alpha1", Kind: "Resource"}
	e.Metadata = metadata{Name: entityName(name), Namespace: namespace, Annotations: map[string]freeText{"svcmap/id": freeText(node.ID)}}
	e.Spec.Type = node.Kind
	e.Spec.Owner = ownerOf(node)
	if slices.Contains([]string{topology.Service.String(), servicemap.GroupKind}, node.Kind) {
		e.Kind = "Component"
		e.Spec.Lifecycle = freeText(cmp.Or(property(node, "lifecycle"), notKnown))
	}
	return e
}

func entityName(text string) string {
	if backstageName.MatchString(text) {
		return text
	}
	return hashedLabel(text)
}

// ownerOf is a whole reference, since a short one would be looked for in the entity's own namespace.
func ownerOf(node *servicemap.Node) string {
	owner := cmp.Or(property(node, "owner"), notKnown)
	parts := backstageRef.FindStringSubmatch(owner)
	if parts == nil {
		parts = []string{owner, "", "", owner}
	}
	return strings.ToLower(cmp.Or(parts[1], "group:")+cmp.Or(parts[2], defaultNamespace+"/")) + entityName(parts[3])
}
