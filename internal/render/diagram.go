package render

import (
	"slices"
	"strconv"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// diagram is a map as DOT and Mermaid both draw it. Its ids are made up, so users' text appears only in labels.
type diagram struct {
	boxes  []box
	arrows []arrow
	ids    map[string]string
}

type shape uint8

const (
	plainShape shape = iota
	storeShape
	intermediaryShape
	outsideShape
)

type box struct {
	id, label string
	shape     shape
}

type arrow struct {
	from, to         string
	label            []string
	inferred, denied bool
}

func diagramOf(m *servicemap.Map) *diagram {
	d := &diagram{ids: make(map[string]string, len(m.Nodes))}
	shapes := shapesByKind()
	for _, node := range m.Nodes {
		d.box(node.ID, shapes[node.Kind])
	}
	for _, edge := range m.Edges {
		d.arrows = append(d.arrows, arrow{
			from: d.box(edge.Source, plainShape), to: d.box(edge.Target, plainShape), label: edgeLabel(edge), inferred: edge.Inferred,
		})
	}
	for _, denial := range m.Denied {
		d.arrows = append(d.arrows, arrow{
			from: d.box(denial.Source, plainShape), to: d.box(denial.Target, plainShape), denied: true,
			label: append(portsLabel(denial.Ports), "denied: "+counted(denial.Attempts, "attempt")),
		})
	}
	return d
}

// box returns the id of a node, adding it if it is new.
func (d *diagram) box(name string, shape shape) string {
	id, found := d.ids[name]
	if !found {
		id = "n" + strconv.Itoa(len(d.boxes))
		d.ids[name] = id
		d.boxes = append(d.boxes, box{id, name, shape})
	}
	return id
}

func shapesByKind() map[string]shape {
	shapes := map[string]shape{
		topology.Database.String(): storeShape, topology.Queue.String(): storeShape,
		topology.External.String(): outsideShape, topology.Internet.String(): outsideShape, topology.Address.String(): outsideShape,
	}
	for _, kind := range topology.DeclarableKinds() {
		if kind.Intermediary() {
			shapes[kind.String()] = intermediaryShape
		}
	}
	return shapes
}

func edgeLabel(edge servicemap.Edge) []string {
	lines := portsLabel(edge.Ports)
	if volume := volumeOf(&edge); volume != "" {
		lines = append(lines, volume)
	}
	if edge.Calls().Async() {
		lines = append(lines, "async")
	}
	if len(edge.Via) > 0 {
		lines = append(lines, "via "+shortList(edge.Via, 4))
	}
	if edge.Inferred {
		lines = append(lines, "inferred, "+percent(edge.Confidence))
	}
	for _, doubt := range edge.Uncertain {
		if line := "uncertain " + doubt.About; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func portsLabel(ports []int) []string {
	if len(ports) == 0 {
		return nil
	}
	return []string{Ports(ports)}
}
