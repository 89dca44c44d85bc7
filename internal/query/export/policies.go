package export

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/base/spelling"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// systemNamespace gets no policy, since a mistake there stops the whole cluster.
const systemNamespace = "kube-system"

// Drafts is NetworkPolicies that allow the traffic of a range, and what they could not express.
type Drafts struct {
	servicemap.Range
	Policies    []NetworkPolicy `json:"policies"`
	Limitations []Limitation    `json:"limitations"`
	servicemap.Status
}

// The values of Limitation.Effect.
const (
	// Blocked is traffic that was seen, and that the drafts would stop.
	Blocked = "blocked"
	// Fragile is a rule that fits the traffic seen, and may not fit later.
	Fragile = "fragile"
	// Wider is a rule that allows more than was seen.
	Wider = "wider"
	// Unprotected is a workload, or one direction of it, that gets no policy.
	Unprotected = "unprotected"
)

// Limitation is something to review before the drafts are applied.
type Limitation struct {
	Effect   string `json:"effect" enum:"blocked,fragile,wider,unprotected"`
	Workload string `json:"workload,omitempty"`
	Detail   string `json:"detail"`
}

// NetworkPolicy is the part of Kubernetes's that the drafts use.
type NetworkPolicy struct {
	APIVersion string     `json:"apiVersion" yaml:"apiVersion"`
	Kind       string     `json:"kind" yaml:"kind"`
	Metadata   metadata   `json:"metadata" yaml:"metadata"`
	Spec       policySpec `json:"spec" yaml:"spec"`
}

type policySpec struct {
	PodSelector labelSelector `json:"podSelector" yaml:"podSelector"`
	PolicyTypes []string      `json:"policyTypes" yaml:"policyTypes,flow"`
	Ingress     []policyRule  `json:"ingress,omitempty" yaml:"ingress,omitempty"`
	Egress      []policyRule  `json:"egress,omitempty" yaml:"egress,omitempty"`
}

// Policies drafts a policy for each workload in the physical hops of a map, in some namespaces or in all.
func Policies(hops *servicemap.Map, declared []*inventory.Service, namespaces []string) *Drafts {
	d := &Drafts{Range: servicemap.Range{From: hops.From, To: hops.To}, Policies: []NetworkPolicy{}, Limitations: []Limitation{}, Status: hops.Status}
	members := membersOf(hops.Nodes, declared)
	inNamespace := map[string][]*member{}
	passages := map[string][]passage{}
	for _, id := range slices.Sorted(maps.Keys(members)) {
		inNamespace[members[id].namespace] = append(inNamespace[members[id].namespace], members[id])
	}
	for _, p := range passagesOf(slices.DeleteFunc(slices.Clone(hops.Edges), func(e servicemap.Edge) bool { return e.Network == nil }), members) {
		passages[p.to.id] = append(passages[p.to.id], p)
		if p.from != nil && p.from != p.to {
			passages[p.from.id] = append(passages[p.from.id], p)
		}
	}
	if hops.Partial != nil {
		detail := "the answer is partial, and what is missing is not allowed: " + strings.Join(hops.Partial.Reasons, "; ")
		d.Limitations = append(d.Limitations, Limitation{Effect: Blocked, Detail: detail})
	}
	for _, namespace := range namespaces {
		if inNamespace[namespace] == nil {
			hint := spelling.Hint(spelling.Suggest(namespace, maps.Keys(inNamespace)))
			d.Notes = append(d.Notes, fmt.Sprintf("No node is in the namespace %q%s", namespace, cmp.Or(hint, ".")))
		}
	}
	if len(hops.Gaps) > 0 {
		d.Limitations = append(d.Limitations, Limitation{Effect: Fragile, Detail: "collection has gaps in this range, and what called only in them is not allowed"})
	}
	for _, id := range slices.Sorted(maps.Keys(members)) {
		m := members[id]
		isWorkload := m.namespace != "" && !m.isService() && !m.isMachine() && !topology.IsBetween(id) && len(m.variants)+len(passages[id]) > 0
		if isWorkload && (len(namespaces) == 0 || slices.Contains(namespaces, m.namespace)) {
			(&drafter{Drafts: d, workload: m}).draft(passages[id], inNamespace[m.namespace])
		}
	}
	effects := []string{Blocked, Fragile, Wider, Unprotected}
	slices.SortStableFunc(d.Limitations, func(a, b Limitation) int { return slices.Index(effects, a.Effect) - slices.Index(effects, b.Effect) })
	if len(d.Policies) == 0 {
		d.Notes = append(d.Notes, "No policy was drafted. That takes flow logs of nodes named NAMESPACE/NAME that have the property "+podLabelsProperty+".")
	}
	return d
}

// drafter makes the policy of one workload.
type drafter struct {
	*Drafts
	workload *member
	said     map[Limitation]bool
}

func (d *drafter) limit(effect, format string, args ...any) {
	if d.said == nil {
		d.said = map[Limitation]bool{}
	}
	if l := (Limitation{Effect: effect, Workload: d.workload.id, Detail: fmt.Sprintf(format, args...)}); !d.said[l] {
		d.said[l] = true
		d.Limitations = append(d.Limitations, l)
	}
}

func (d *drafter) draft(passages []passage, neighbours []*member) {
	w := d.workload
	if reason := whyNoPolicy(w, neighbours); reason != "" {
		d.limit(Unprotected, "no policy: %s", reason)
		return
	}
	spec := policySpec{PodSelector: labelSelector{w.selector}, Ingress: d.rules(ingress, passages), Egress: d.rules(egress, passages)}
	if len(spec.Ingress) > 0 {
		spec.PolicyTypes = append(spec.PolicyTypes, "Ingress")
	}
	if len(spec.Egress) > 0 {
		spec.PolicyTypes = append(spec.PolicyTypes, "Egress")
		spec.Egress = append(spec.Egress, policyRule{Ports: policyPorts([]int{dnsPort}, []string{"TCP", "UDP"})})
	}
	if len(spec.PolicyTypes) > 0 {
		d.Policies = append(d.Policies, NetworkPolicy{
			APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Spec: spec,
			Metadata: metadata{Name: "svcmap-" + labelFor(w.name), Namespace: w.namespace, Annotations: map[string]freeText{"svcmap/id": freeText(w.id)}},
		})
	}
}

func whyNoPolicy(w *member, neighbours []*member) string {
	switch {
	case w.namespace == systemNamespace:
		return "the whole cluster depends on " + systemNamespace
	case w.onHostNetwork():
		return "policies do not apply to pods on the host's network"
	case w.selector == nil:
		return "its property " + podLabelsProperty + " is missing, invalid, or has no label that all its pods keep"
	}
	if i := slices.IndexFunc(neighbours, w.covers); i >= 0 {
		return "its labels also select the pods of " + neighbours[i].id
	}
	return ""
}

// WriteYAML writes the limitations as comments, and then the policies.
func (d *Drafts) WriteYAML(w io.Writer) error {
	var head strings.Builder
	fmt.Fprintf(&head, "# Drafts that allow what flow logs showed from %s to %s.\n", d.From.Format(time.RFC3339), d.To.Format(time.RFC3339))
	head.WriteString("# Review them first: they block whatever did not happen then, or was not logged.\n")
	for _, l := range d.Limitations {
		// Quoting keeps a name from ending the comment.
		quoted := strconv.Quote(strings.TrimPrefix(l.Workload+": "+l.Detail, ": "))
		fmt.Fprintf(&head, "# %s: %s\n", strings.ToUpper(l.Effect), quoted[1:len(quoted)-1])
	}
	if _, err := io.WriteString(w, head.String()); err != nil {
		return err
	}
	if d.Partial != nil {
		return writeAsComments(w, d.Policies)
	}
	return writeDocuments(w, d.Policies)
}

// writeAsComments keeps policies from being applied by a pipe, which takes no notice of an exit status.
func writeAsComments(w io.Writer, policies []NetworkPolicy) error {
	var documents strings.Builder
	if err := writeDocuments(&documents, policies); err != nil {
		return err
	}
	for line := range strings.Lines(documents.String()) {
		if _, err := io.WriteString(w, "# "+line); err != nil {
			return err
		}
	}
	return nil
}
