package render

import (
	"cmp"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// writeEndpoints writes those of an edge, the busiest first, and then the calls that name none of them.
func writeEndpoints(p printer, edge servicemap.CallBlocks) {
	named := map[string]servicemap.CallBlocks{}
	var others servicemap.CallBlocks
	for layer, seen := range edge {
		if seen == nil || len(seen.Endpoints) == 0 {
			continue
		}
		rest := &servicemap.Calls{Requests: seen.Requests, Errors: seen.Errors}
		for _, endpoint := range seen.Endpoints {
			blocks := named[endpoint.Name]
			blocks[layer] = &servicemap.Calls{Requests: endpoint.Requests, Errors: endpoint.Errors}
			named[endpoint.Name] = blocks
			rest.Requests -= min(rest.Requests, endpoint.Requests)
			rest.Errors -= min(rest.Errors, endpoint.Errors)
		}
		if rest.Requests > 0 {
			others[layer] = rest
		}
	}
	if len(named) == 0 {
		return
	}
	busiestFirst := func(a, b string) int {
		ofA, _ := named[a].Busiest()
		ofB, _ := named[b].Busiest()
		return cmp.Or(cmp.Compare(ofB, ofA), cmp.Compare(a, b))
	}
	table := NewTable(append([]Column{{Title: "ENDPOINT"}}, callColumns()...)...)
	for _, name := range slices.SortedFunc(maps.Keys(named), busiestFirst) {
		table.Add(append([]string{name}, callCells(named[name])...)...)
	}
	if others != (servicemap.CallBlocks{}) {
		table.Add(append([]string{"(others)"}, callCells(others)...)...)
	}
	p.print("\n")
	table.print(p)
}
