package layout

import (
	"encoding/binary"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/sinks"
)

// Evidence is where one decider keeps its stamp for a period, and the prefix of its log. All its periods are in one
// partition, so that it can write them together.
func Evidence(question uint8, shard int, p topology.Period) Location {
	const stride = 5 // spreads the questions over the partitions
	key := append(number([]byte{'c'}, uint32(p)), 'e', question, byte(shard))
	return Location{Checkpoints, (shard + stride*int(question)) % Partitions, slices.Clip(key)}
}

// EvidenceEntry is the key of one entry in the log after a stamp.
func EvidenceEntry(stamp Location, n int) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(stamp.Key), uint32(n))
}

// EvidenceLog is the range of all those.
func EvidenceLog(stamp Location) sinks.Range {
	return sinks.Range{From: sinks.Only(stamp.Key).To, To: sinks.Prefix(stamp.Key).To}
}

// Format1Clues is where format 1 kept the evidence of a period.
func Format1Clues(p topology.Period) Location {
	return Location{Checkpoints, int(p) % Partitions, number([]byte{'c'}, uint32(p))}
}

// Format1Unnamed is where it kept the addresses of a period that had no name.
func Format1Unnamed(p topology.Period) Location {
	at := Format1Clues(p)
	at.Key = append(at.Key, 'u')
	return at
}
