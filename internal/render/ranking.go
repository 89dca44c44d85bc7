package render

import (
	"io"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Ranking writes a row for each service.
func Ranking(w io.Writer, ranking *servicemap.ServiceRanking) error {
	table := NewTable(slices.Concat(
		[]Column{{Title: "SERVICE"}, {Title: "CALLERS", Right: true}, figure("INFERRED"), figure("BYTES"), figure("PACKETS")},
		callColumns(),
		[]Column{{Title: "KIND", Optional: true}, {Title: "OWNER", Optional: true}, {Title: "TIER", Optional: true}},
	)...)
	for _, service := range ranking.Services {
		inferred := wordIf(service.InferredCallers > 0, number(service.InferredCallers))
		table.Add(slices.Concat(
			[]string{service.ID, number(service.Callers), inferred}, trafficCells(service.Network), callCellsWithMedian(service.Calls()),
			[]string{notableKind(service.Node), shortList(service.Properties["owner"], 3), shortList(service.Properties["tier"], 3)},
		)...)
	}
	return table.writeOr(w, "No services.")
}

// trafficCells gives the bytes and the packets.
func trafficCells(traffic *servicemap.Traffic) []string {
	if traffic == nil {
		return []string{"", ""}
	}
	return []string{Bytes(traffic.Bytes), Count(traffic.Packets)}
}
