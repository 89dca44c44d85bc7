package query

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/servicemap"
)

var joinTexts = map[names.Rule]string{
	names.ByInventory: "the inventory or the flow records have it under that name",
	names.ByNamespace: "that is its name within a namespace",
	names.ByAnswer:    "its spans, and no other service's, answered calls to that name",
	names.ByMetrics:   "metrics show it, and no other service, behind that name",
	names.ByAgent:     "an agent saw it listen there",
	names.ByDNS:       "an agent saw DNS give that address for its name",
	names.BySidecar:   "that is the name which its sidecar has for it",
	names.ByWorkload:  "that is the name of one of its pods or revisions",
}

// joinsOf says how each of a node's other names was joined to it.
func (q *inquiry) joinsOf(id string) (joins []servicemap.JoinedName) {
	for _, join := range q.names.Joins(id) {
		joined := servicemap.JoinedName{Node: id, Name: asDialled(join.Name), Reason: servicemap.Reason{Rule: string(join.Rule)}}
		joined.Text = joinTexts[join.Rule]
		if join.Rule == names.ServedSeveral {
			joined.Text = "it joins no service, because several answered for it: " + strings.Join(join.Several, ", ")
		}
		i := slices.IndexFunc(joins, func(j servicemap.JoinedName) bool { return j.Name == joined.Name && j.Reason == joined.Reason })
		if i < 0 {
			i = len(joins)
			joins = append(joins, joined)
		}
		if layer := join.Layer.String(); !slices.Contains(joins[i].Layers, layer) {
			joins[i].Layers = append(joins[i].Layers, layer)
		}
	}
	return joins
}

func asDialled(name calls.Mention) string {
	text := name.Name
	if name.Way == calls.Loopback {
		text = "localhost"
	}
	if name.Port != 0 {
		text = net.JoinHostPort(text, strconv.Itoa(int(name.Port)))
	}
	if name.Way == calls.Loopback {
		text += " on " + cmp.Or(name.Part, name.Caller)
	}
	return text
}
