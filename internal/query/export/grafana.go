package export

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// NodeGraph is the two frames of Grafana's node graph panel. All rows of a frame have the same fields.
type NodeGraph struct {
	Nodes []GraphNode `json:"nodes"`
	Edges []GraphEdge `json:"edges"`
	servicemap.Status
}

// GraphNode is a row of the frame "nodes". Its arcs add up to 1.
type GraphNode struct {
	ID            string  `json:"id"`
	Title         string  `json:"title"`
	Subtitle      string  `json:"subtitle"`
	MainStat      string  `json:"mainstat"`
	SecondaryStat string  `json:"secondarystat"`
	Succeeded     float64 `json:"arc__succeeded"`
	Failed        float64 `json:"arc__failed"`
	Unknown       float64 `json:"arc__unknown"`
	// The Infinity data source takes the colours of arcs from these.
	SucceededColor string `json:"arc__succeeded_color"`
	FailedColor    string `json:"arc__failed_color"`
	UnknownColor   string `json:"arc__unknown_color"`
	Owner          string `json:"detail__owner"`
	Tier           string `json:"detail__tier"`
}

// GraphEdge is a row of the frame "edges".
type GraphEdge struct {
	ID            string `json:"id"`
	Source        string `json:"source"`
	Target        string `json:"target"`
	MainStat      string `json:"mainstat"`
	SecondaryStat string `json:"secondarystat"`
	Dashes        string `json:"strokedasharray"`
	Ports         string `json:"detail__ports"`
	Via           string `json:"detail__via"`
	Layers        string `json:"detail__layers"`
	Confidence    string `json:"detail__confidence"`
	Uncertain     string `json:"detail__uncertain"`
}

// load is what an edge carried, or what a node received.
type load struct{ bytes, requests, failed, uncertain float64 }

func loadOf(edge *servicemap.Edge) (l load) {
	if edge.Network != nil {
		l.bytes = float64(edge.Network.Bytes)
	}
	if requests, seen := edge.Calls().Busiest(); seen != nil {
		l.requests = float64(requests)
		l.failed = float64(requests) * min(float64(seen.Errors)/float64(max(seen.Requests, 1)), 1)
	}
	l.uncertain = float64(edge.Calls().Doubt())
	return l
}

func (l load) plus(other load) load {
	return load{l.bytes + other.bytes, l.requests + other.requests, l.failed + other.failed, l.uncertain + other.uncertain}
}

func (l load) stats() (main, secondary string) {
	requests := humanize.Comma(int64(l.requests))
	if l.uncertain > 0 {
		requests += " ±" + humanize.Comma(int64(l.uncertain))
	}
	switch {
	case l.requests > 0:
		return requests + " requests", fmt.Sprintf("%.3g%% failed", 100*l.failed/l.requests)
	case l.bytes > 0:
		return humanize.Bytes(uint64(l.bytes)), ""
	case l.uncertain > 0:
		return requests + " requests", ""
	}
	return "", ""
}

// Grafana returns the map as a node graph.
func Grafana(m *servicemap.Map) *NodeGraph {
	graph := &NodeGraph{Nodes: make([]GraphNode, len(m.Nodes)), Edges: make([]GraphEdge, len(m.Edges)), Status: m.Status}
	received := map[string]load{}
	for i := range m.Edges {
		edge := &m.Edges[i]
		carried := loadOf(edge)
		received[edge.Target] = received[edge.Target].plus(carried)
		graph.Edges[i] = graphEdge(edge, carried)
	}
	for i := range m.Nodes {
		graph.Nodes[i] = graphNode(&m.Nodes[i], received[m.Nodes[i].ID])
	}
	return graph
}

func graphNode(node *servicemap.Node, received load) GraphNode {
	row := GraphNode{
		ID: node.ID, Title: node.ID, Subtitle: node.Kind, Unknown: 1, SucceededColor: "green", FailedColor: "red", UnknownColor: "gray",
		Owner: strings.Join(node.Properties["owner"], ", "), Tier: strings.Join(node.Properties["tier"], ", "),
	}
	row.MainStat, row.SecondaryStat = received.stats()
	if received.requests > 0 {
		row.Failed = received.failed / received.requests
		row.Succeeded = 1 - row.Failed
		row.Unknown = 0
	}
	return row
}

func graphEdge(edge *servicemap.Edge, carried load) GraphEdge {
	ports := make([]string, len(edge.Ports))
	for i, port := range edge.Ports {
		ports[i] = strconv.Itoa(port)
	}
	row := GraphEdge{
		// The length keeps the id unique whatever the names hold.
		ID: fmt.Sprintf("%d:%s>%s", len(edge.Source), edge.Source, edge.Target), Source: edge.Source, Target: edge.Target,
		Ports: strings.Join(ports, ", "), Via: strings.Join(edge.Via, ", "), Layers: strings.Join(edge.Layers(), ", "), Confidence: "certain",
	}
	row.MainStat, row.SecondaryStat = carried.stats()
	doubts := make([]string, len(edge.Uncertain))
	for i, doubt := range edge.Uncertain {
		doubts[i] = doubt.Text
	}
	row.Uncertain = strings.Join(doubts, "; ")
	if edge.Inferred {
		row.Dashes = "5,5"
		row.Confidence = fmt.Sprintf("inferred, %.0f%%", 100*edge.Confidence)
	}
	return row
}
