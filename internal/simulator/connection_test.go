package simulator

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoCallComesFromTheCallersListeningPort(t *testing.T) {
	r := &route{path: []*node{{kind: kindService, port: 50051}, {kind: kindService, port: 50052}}}
	for id := range uint64(300_000) {
		if port := (connection{route: r, id: id}).clientPort(0); port == 50051 || port == 50052 {
			require.Failf(t, "a listening port was drawn", "connection %d calls from %d", id, port)
		}
	}
}
