package calls

import "github.com/svcmap/svcmap/internal/graph/topology"

// NoteKind is topology.NoteKind for a call layer, where a node is external only until it reports for itself.
func NoteKind(kinds map[string]topology.Kind, node topology.Endpoint) {
	known, seen := kinds[node.Node()]
	switch {
	case known == topology.External && node.Kind() == topology.Service:
		kinds[node.Node()] = topology.Service
	case !seen || known != topology.Service || node.Kind() != topology.External:
		topology.NoteKind(kinds, node)
	}
}
