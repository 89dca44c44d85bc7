package layout

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/sinks"
)

// Area is a kind of stored thing: a range of keys, under any id of a namespace.
type Area struct {
	// Layer is empty for what the layers share.
	Layer string
	// Name is a resolution, as rollup.Level gives it, or says what else is there. Areas may share a name.
	Name      string
	Namespace string
	Keys      sinks.Range
}

// Uncompacted names the areas of five-minute windows that are not yet in blocks.
const Uncompacted = "uncompacted"

// Areas lists them. No two overlap.
func Areas() []Area {
	tagged := func(tag ...byte) sinks.Range { return sinks.Prefix(tag) }
	network := calls.Network.String()
	fine := rollup.Windows.String()
	areas := []Area{
		{network, Uncompacted, Windows, tagged('w')},
		{network, fine, Windows, tagged('z')},
		{network, Uncompacted, Checkpoints, tagged('s')},
		{network, fine, Checkpoints, tagged('t')},
		{network, fine, Checkpoints, tagged('f')},
		{network, "index", Checkpoints, tagged('c')},
		{calls.IPC.String(), "samples", namespaces[calls.IPC][windows], sinks.Range{}},
		{calls.Trace.String(), "spans", namespaces[calls.Trace][windows], sinks.Range{}},
	}
	for layer := range calls.Layer(calls.Layers) {
		names := namespaces[layer]
		areas = append(areas, Area{layer.String(), Uncompacted, names[links], tagged('e')}, Area{layer.String(), "index", names[catalog], sinks.Range{}})
		for level := range rollup.Level(rollup.Levels) {
			areas = append(areas, Area{layer.String(), level.String(), names[links], tagged('b', byte(level))})
		}
		if layer != calls.Network {
			areas = append(areas, Area{layer.String(), fine, names[checkpoints], sinks.Range{}})
		}
	}
	return append(areas,
		Area{"", "pending", Segments, sinks.Range{From: []byte{'d'}}},
		Area{"", "positions", Segments, sinks.Range{From: []byte{'a'}, To: []byte{'d'}}},
		Area{"", "properties", Properties, sinks.Range{}},
	)
}
