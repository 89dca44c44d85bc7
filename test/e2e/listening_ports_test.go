package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestACallFromAListeningPortKeepsItsDirectionInAnyOrder(t *testing.T) {
	t.Parallel()
	call := func(from string, fromPort int, to string, toPort int) string {
		return fmt.Sprintf(`{"time":%d,"src":%q,"dst":%q,"src_port":%d,"dst_port":%d,"protocol":6,`+
			`"bytes":1000,"packets":1}`+"\n", tenOClock, from, to, fromPort, toPort)
	}
	var incoming strings.Builder
	for port := 2000; port < 2300; port++ {
		incoming.WriteString(call("10.0.0.1", port, "10.0.0.2", 50051))
	}
	inAnyOrder(t, []string{
		incoming.String(), call("10.0.0.2", 50051, "10.0.0.3", 8080), call("10.0.0.2", 40000, "10.0.0.3", 8080),
	}, "10.0.0.1 -> 10.0.0.2 [50051] 300000", "10.0.0.2 -> 10.0.0.3 [8080] 2000")
}
