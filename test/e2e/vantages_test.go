package e2e_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/test/harness"
)

// inAnyOrder checks the edges of inputs that are mapped at once, and sent one by one in either order.
func inAnyOrder(t *testing.T, inputs []string, want ...string) {
	t.Helper()
	assert.ElementsMatch(t, want, markedEdges(mapJSON(t, harness.File(t, "flows", strings.Join(inputs, "")))))
	for range 2 {
		server := harness.Serve(t)
		for _, input := range inputs {
			server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(input))
		}
		assert.ElementsMatch(t, want, markedEdges(server.Map()))
		slices.Reverse(inputs)
	}
}

func TestGoogleCountsAreMarkedAsSampled(t *testing.T) {
	t.Parallel()
	entry := func(reporter string) string {
		return fmt.Sprintf(`{"connection":{"src_ip":"10.0.0.1","src_port":40000,"dest_ip":"10.0.0.2","dest_port":443,`+
			`"protocol":6},"start_time":"2026-01-01T10:00:00Z","bytes_sent":"1000","reporter":%q}`+"\n", reporter)
	}
	inAnyOrder(t, []string{entry("SRC"), entry("DEST")}, "10.0.0.1 -> 10.0.0.2 [443] 1000 counts:sampled_records")
}

func TestSensorsThatMissAHandshakeCountEachConnectionOnce(t *testing.T) {
	t.Parallel()
	conn := func(client, second, port int, history string) string {
		line := strings.NewReplacer("CLIENT", fmt.Sprint("10.0.0.", client), `p":443`, `p":50051`, "ShADadFf", history)
		return line.Replace(zeekConn(float64(tenOClock+second), port, 100, 900, "")) + "\n"
	}
	const whole, midway = "ShADadFf", "DdAa"
	inAnyOrder(t, []string{
		conn(1, 10, 40000, whole) + conn(2, 10, 40000, whole) + conn(3, 299, 40000, whole) + conn(4, 300, 40000, whole),
		conn(1, 11, 40000, midway) + conn(2, 11, 40001, midway) + conn(3, 300, 40000, midway) +
			conn(4, 299, 40000, midway) + conn(1, 100, 40002, whole) + conn(1, 150, 40003, midway),
	},
		"10.0.0.1 -> 10.9.0.1 [50051] 3000", "10.0.0.2 -> 10.9.0.1 [50051] 2000",
		"10.0.0.3 -> 10.9.0.1 [50051] 1000", "10.0.0.4 -> 10.9.0.1 [50051] 1000",
	)
}

func TestRecordsWithNoObserverAddUpWhicheverPortIsLower(t *testing.T) {
	t.Parallel()
	var records []string
	for _, port := range []int{40000, 40001, 40002, 55000, 55001} {
		records = append(records, fmt.Sprintf(`{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","src_port":%d,`+
			`"dst_port":50051,"protocol":6,"bytes":1000,"packets":1}`+"\n", tenOClock, port))
	}
	inAnyOrder(t, records, "10.0.0.1 -> 10.0.0.2 [50051] 5000")
}

func TestAgentsInAGuestAndOnItsHostCountOnce(t *testing.T) {
	t.Parallel()
	const src, dst = messages.Flow_END_SRC, messages.Flow_END_DST
	report := func(observer, from, to string, at messages.Flow_End) string {
		batch, err := proto.Marshal(&messages.FlowBatch{Flows: []*messages.Flow{{
			Time: tenOClock, Src: netip.MustParseAddr(from).AsSlice(), Dst: netip.MustParseAddr(to).AsSlice(),
			DstPort: 443, Protocol: 6, Bytes: 1000, Packets: 1, Opener: src,
			Observer: observer, SeenAt: at, Guest: strings.HasPrefix(observer, "host"),
		}}})
		require.NoError(t, err)
		return string(batch)
	}
	inAnyOrder(t, []string{
		// Both guests have agents.
		report("vm-1", "10.0.0.1", "10.0.0.2", src), report("host-a", "10.0.0.1", "10.0.0.2", src),
		report("vm-2", "10.0.0.1", "10.0.0.2", dst), report("host-b", "10.0.0.1", "10.0.0.2", dst),
		// Neither has, and the caller moves to another host.
		report("host-a", "10.0.0.3", "10.0.0.4", src), report("host-c", "10.0.0.3", "10.0.0.4", src),
		report("host-b", "10.0.0.3", "10.0.0.4", dst),
	}, "10.0.0.1 -> 10.0.0.2 [443] 1000", "10.0.0.3 -> 10.0.0.4 [443] 2000")
}
