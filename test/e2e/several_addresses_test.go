package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/harness"
)

// callsLoggedBy is a record of 1000 bytes from each client to a server, as one observer logs them.
func callsLoggedBy(observer string, second int, server string, clients ...string) string {
	var records strings.Builder
	for _, client := range clients {
		fmt.Fprintf(&records, `{"time":%d,"src":%q,"dst":%q,"src_port":40000,"dst_port":443,"protocol":6,`+
			`"bytes":1000,"packets":1,"observer":%q}`+"\n", tenOClock+second, client, server, observer)
	}
	return records.String()
}

func TestAHostThatCallsOnePeerFromTwoAddressesCountsOnce(t *testing.T) {
	t.Parallel()
	inAnyOrder(t, []string{
		callsLoggedBy("host", 0, "10.0.1.1", "10.0.0.1", "10.0.0.2"),
		callsLoggedBy("server", 0, "10.0.1.1", "10.0.0.1", "10.0.0.2"),
	}, "10.0.0.1 -> 10.0.1.1 [443] 1000", "10.0.0.2 -> 10.0.1.1 [443] 1000")
}

func TestAHostOfALargeFleetThatWasTakenForItsPeerIsMarked(t *testing.T) {
	t.Parallel()
	var fleet strings.Builder
	for i := range 10_000 {
		client := fmt.Sprintf("10.8.%d.%d", i/250, i%250)
		fleet.WriteString(callsLoggedBy("busy", 0, "10.9.0.1", client))
	}
	fleet.WriteString(callsLoggedBy("host", 0, "10.0.1.1", "10.0.0.1", "10.0.0.2"))
	inventory := harness.File(t, "inventory.csv", "address,service\n10.8.0.0/16,clients\n10.9.0.1,busy\n")
	server := harness.Serve(t, "--inventory", inventory)

	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(fleet.String()))
	const busy = "clients -> busy [443] 10000000"
	assert.ElementsMatch(t,
		[]string{busy, "10.0.0.1 -> 10.0.1.1 [443] 1000", "10.0.0.2 -> 10.0.1.1 [443] 1000"}, markedEdges(server.Map()))

	// A later window shows that the address is another's.
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(callsLoggedBy("server", 600, "10.0.1.1", "10.0.0.3", "10.0.0.4")))
	assert.Subset(t, markedEdges(server.Map()), []string{
		busy, "10.0.0.1 -> 10.0.1.1 [443] 1000 counts:observers_end", "10.0.0.2 -> 10.0.1.1 [443] 1000 counts:observers_end",
	})
}

func TestAHostWithNoCommonAddressCountsOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	inAnyOrder(t, []string{
		callsLoggedBy("host", 0, "10.0.1.1", "10.0.0.1", "10.0.0.2"),
		callsLoggedBy("server", 0, "10.0.1.1", "10.0.0.1", "10.0.0.2", "10.0.0.3"),
		callsLoggedBy("host", 0, "10.0.1.2", "10.0.0.1"),
	},
		"10.0.0.1 -> 10.0.1.1 [443] 1000", "10.0.0.2 -> 10.0.1.1 [443] 1000",
		"10.0.0.3 -> 10.0.1.1 [443] 1000", "10.0.0.1 -> 10.0.1.2 [443] 1000",
	)
}

func TestObserversThatHoldAnAddressInTurnAddUp(t *testing.T) {
	t.Parallel()
	inAnyOrder(t, []string{
		callsLoggedBy("old", 0, "10.0.1.1", "10.0.0.1", "10.0.0.2"),
		callsLoggedBy("new", 600, "10.0.1.1", "10.0.0.1", "10.0.0.2"),
	}, "10.0.0.1 -> 10.0.1.1 [443] 2000", "10.0.0.2 -> 10.0.1.1 [443] 2000")
}

func TestAWSInterfacesWithSeveralAddressesInTheLogCountOnce(t *testing.T) {
	t.Parallel()
	log := func(fields, observer, server string, clients ...string) string {
		text := "interface-id " + fields + " srcport dstport protocol packets bytes start\n"
		for _, client := range clients {
			text += fmt.Sprintf("%s %s %s 40000 443 6 1 1000 %d\n", observer, client, server, tenOClock)
		}
		return text
	}
	inAnyOrder(t, []string{
		log("pkt-srcaddr pkt-dstaddr", "eni-1", "10.0.1.1", "10.0.0.1", "10.0.0.2"),
		log("pkt-srcaddr pkt-dstaddr", "eni-2", "10.0.1.1", "10.0.0.1", "10.0.0.2"),
		log("srcaddr dstaddr", "eni-3", "fd00::9", "fd00::1", "fd00::2"),
		log("srcaddr dstaddr", "eni-4", "fd00::9", "fd00::1", "fd00::2"),
	},
		"10.0.0.1 -> 10.0.1.1 [443] 1000", "10.0.0.2 -> 10.0.1.1 [443] 1000",
		"fd00::1 -> fd00::9 [443] 1000", "fd00::2 -> fd00::9 [443] 1000",
	)
}
