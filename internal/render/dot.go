package render

import (
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func writeDOT(p printer, m *servicemap.Map) {
	d := diagramOf(m)
	shapes := [...]string{plainShape: "box", storeShape: "cylinder", intermediaryShape: "hexagon", outsideShape: "ellipse"}
	// Graphviz reads backslash codes and HTML entities in a label.
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	p.print("digraph svcmap {\n  rankdir=LR;\n")
	for _, box := range d.boxes {
		p.printf("  %s [label=\"%s\", shape=%s];\n", box.id, escaper.Replace(Text(box.label)), shapes[box.shape])
	}
	for _, arrow := range d.arrows {
		var style string
		switch {
		case arrow.denied:
			style = ", style=dotted, color=red, arrowhead=tee"
		case arrow.inferred:
			style = ", style=dashed"
		}
		p.printf("  %s -> %s [label=\"%s\"%s];\n", arrow.from, arrow.to, joinEscaped(arrow.label, `\n`, escaper.Replace), style)
	}
	p.print("}\n")
}

func joinEscaped(lines []string, separator string, escape func(string) string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = escape(Text(line))
	}
	return strings.Join(escaped, separator)
}
