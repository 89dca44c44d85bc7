// Package e2e_test checks svcmap through its binary.
package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const awsHeader = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n"

// mapJSON runs svcmap map for its JSON.
func mapJSON(t *testing.T, args ...string) *servicemap.Map {
	t.Helper()
	return harness.Run(t, append([]string{"map", "--format", "json"}, args...)...).Map(t)
}

// exchange is a request of 100 bytes and a reply of 900, as one interface logs them.
func exchange(observer, client, server string, clientPort, serverPort int) string {
	const line = "2 123456789010 %s %s %s %d %d 6 1 %d 1767261600 1767261620 ACCEPT OK\n"
	return fmt.Sprintf(line, observer, client, server, clientPort, serverPort, 100) +
		fmt.Sprintf(line, observer, server, client, serverPort, clientPort, 900)
}

// edge is what most tests compare of an edge.
type edge struct {
	Source, Target string
	Ports          []int
	Via            []string
	Bytes          uint64
}

func (e edge) String() string {
	text := fmt.Sprintf("%s -> %s %v %d", e.Source, e.Target, e.Ports, e.Bytes)
	if len(e.Via) > 0 {
		text += fmt.Sprintf(" via %v", slices.Sorted(slices.Values(e.Via)))
	}
	return text
}

// edges spells each edge as "a -> b [80] BYTES via [lb]".
func edges(m *servicemap.Map) []string {
	var all []string
	for _, e := range m.Edges {
		all = append(all, edge{e.Source, e.Target, e.Ports, e.Via, e.Network.Bytes}.String())
	}
	return all
}
