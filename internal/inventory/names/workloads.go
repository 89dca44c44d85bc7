package names

import (
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/kube"
)

// workloads matches the names that services have for themselves, whatever their environment.
type workloads struct {
	declared *inventory.Inventory
	// fixed holds the ids that the inventory or the network layer gives, and called those of the call layers.
	fixed, called map[string]bool
	// placed holds NAMESPACE/NAME for each service that said which Kubernetes namespace it runs in, with its name.
	placed map[string]string
	// aliases holds the inventory's. Spelled has those and the fixed ids, in lower case.
	aliases, spelled choices
	// namespaced holds all ids by what follows their namespace, and stems those that a pod's name has no room for.
	namespaced, stems choices
	accounts          choices
	// same gives the id of a sidecar's service to the sidecar, or the other way round.
	same map[string]string
}

func newWorkloads(declared *inventory.Inventory) *workloads {
	w := &workloads{
		declared: declared, fixed: map[string]bool{}, called: map[string]bool{}, placed: map[string]string{},
		aliases: choices{}, spelled: choices{}, namespaced: choices{}, stems: choices{}, accounts: choices{}, same: map[string]string{},
	}
	for _, service := range declared.Services() {
		w.fix(service.Name)
		for _, alias := range service.Aliases {
			w.alias(alias, service.Name)
		}
		namespace, _, _ := strings.Cut(service.Name, "/")
		for _, account := range service.Properties[fact.ServiceAccount] {
			w.accounts.add(namespace+"/"+account, service.Name)
		}
	}
	for misspelt, name := range declared.Corrections() {
		w.alias(misspelt, name)
	}
	return w
}

func (w *workloads) fix(id string) {
	w.fixed[id] = true
	w.spelled.add(id, id)
	w.addNamespaced(id, id)
}

func (w *workloads) alias(name, id string) {
	w.aliases.add(name, id)
	w.spelled.add(name, id)
	w.addNamespaced(name, id)
}

func (w *workloads) addNamespaced(name, id string) {
	if namespace, bare, found := strings.Cut(name, "/"); found {
		w.namespaced.add(bare, id)
		if len(bare) > kube.MaxStem {
			w.stems.add(namespace+"/"+bare[:kube.MaxStem], id)
		}
	}
}

// add takes a service that a call layer names.
func (w *workloads) add(m calls.Mention) {
	name := workloadOfPod(m.Name)
	placed := inNamespace(m.Namespace, name)
	switch {
	case m.Way == calls.Sidecar:
		name = placed
	case m.Way == calls.Named && m.Namespace != "":
		w.placed[m.Namespace+"/"+bareOf(name)] = name
		if placed != name {
			if _, known := w.known(placed); !known {
				w.addNamespaced(placed, placed)
			}
			return
		}
	}
	w.called[name] = true
	if _, known := w.known(name); !known {
		w.addNamespaced(name, name)
	}
}

func bareOf(id string) string { return id[strings.IndexByte(id, '/')+1:] }

func inNamespace(namespace, name string) string {
	if namespace == "" || strings.Contains(name, "/") {
		return name
	}
	return namespace + "/" + name
}

// workloadOfPod leaves a name alone unless it has a revision, which no person would have chosen.
func workloadOfPod(name string) string {
	if len(name) < len("a-456789") {
		return name
	}
	bare := []byte(bareOf(name))
	owner := kube.WithoutRandom(bare)
	if len(bare)-len(owner) <= len("-bcdfg") {
		owner = kube.WithoutRevision(bare)
	}
	return name[:len(name)-len(bare)+len(owner)]
}

func (w *workloads) known(name string) (string, bool) {
	if w.fixed[name] {
		return name, true
	}
	return w.spelled.only(name)
}

func (w *workloads) exists(name string) bool {
	_, known := w.known(name)
	return known || w.called[name] || w.placed[name] != ""
}

// onNetwork returns the id of a name in flow records. Only the inventory changes one.
func (w *workloads) onNetwork(name string) string {
	if w.declared.Service(name) != nil {
		return name
	}
	if id, found := w.aliases.only(name); found {
		return id
	}
	if id, found := w.stems.only(name); found {
		return id
	}
	return name
}

// of returns the id of a service that a call layer names.
func (w *workloads) of(m calls.Mention) string {
	name := m.Name
	if _, known := w.known(name); !known {
		name = workloadOfPod(name)
	}
	if placed := inNamespace(m.Namespace, name); m.Way != calls.Peer || w.exists(placed) {
		name = placed
	}
	id := w.match(name)
	// A namespace becomes part of an id only where that tells services apart.
	if only, _ := w.namespaced.only(bareOf(id)); only == id && !w.fixed[id] && !w.called[id] {
		id = bareOf(id)
	}
	if other, found := w.same[id]; found {
		return other
	}
	return id
}

func (w *workloads) match(name string) string {
	if id, known := w.known(name); known {
		return id
	}
	if inCluster := serviceOfHost(name); inCluster != "" && w.exists(inCluster) {
		return w.match(inCluster)
	}
	bare := bareOf(name)
	if owner := name[:len(name)-len(bare)] + string(kube.WithoutRandom([]byte(bare))); owner != name {
		if id, found := w.stems.only(owner); found {
			return id
		}
		if w.exists(owner) {
			return w.match(owner)
		}
	}
	if bare == name {
		if id, found := w.namespaced.only(name); found {
			return id
		}
	} else if only, _ := w.namespaced.only(bare); only == name {
		if id, known := w.known(bare); known {
			return id
		}
	}
	return name
}

// joinSidecars makes one of each sidecar and the service that was seen beside it. An id that is fixed stays.
func (w *workloads) joinSidecars(bindings []calls.Binding) {
	services := choices{}
	sidecars := choices{}
	for _, b := range bindings {
		if b.Relation == calls.Beside {
			sidecar := w.of(calls.ParseMention(b.Name))
			service := w.of(calls.ParseMention(b.Service))
			services.add(sidecar, service)
			sidecars.add(service, sidecar)
		}
	}
	for _, beside := range sidecars {
		for _, sidecar := range beside {
			switch service, found := services.only(sidecar); {
			case !found:
			case !w.fixed[sidecar]:
				w.same[sidecar] = service
			case !w.fixed[service] && len(beside) == 1:
				w.same[service] = sidecar
			}
		}
	}
}

// serviceOfHost reads [POD.]NAME.NAMESPACE.svc[.DOMAIN], the host of a Kubernetes Service, or returns "".
func serviceOfHost(host string) string {
	if !strings.Contains(host, ".svc") || strings.Contains(host, "/") {
		return ""
	}
	labels := strings.Split(host, ".")
	for i := 2; i < min(len(labels), 4); i++ {
		if labels[i] == "svc" {
			return labels[i-1] + "/" + labels[i-2]
		}
	}
	return ""
}

func isService(kind topology.Kind) bool {
	return kind == topology.Service || kind == topology.External || kind.Intermediary()
}
