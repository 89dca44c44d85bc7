package docs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// The services that the manual speaks of. The nth has the address 10.0.n.1.
func services() []string {
	return []string{"web", "checkout", "payments", "orders-db", "recommendations", "search", "legacy-api"}
}

// writeInputs makes a folder with the files that the manual names, holding traffic of the last two hours.
func writeInputs(t *testing.T) string {
	now := time.Now()
	hosts := "address,service,owner,tier,zone\n"
	for n, name := range services() {
		hosts += fmt.Sprintf("10.0.%d.0/24,%s,%s,%d,zone-%d\n", n, name, name, 1+n/4, n%2)
	}
	var flows strings.Builder
	var spans []string
	for ago := time.Duration(0); ago < 2*time.Hour; ago += 5 * time.Minute {
		at := now.Add(-ago)
		for _, edge := range [][2]int{{0, 1}, {0, 5}, {1, 2}, {1, 4}, {1, 6}, {2, 3}} {
			fmt.Fprintf(&flows, "2 1 eni-%[1]d 10.0.%[1]d.1 10.0.%d.1 40000 443 6 3 1200 %[3]d %[3]d ACCEPT OK\n", edge[0], edge[1], at.Unix())
		}
		for n, name := range services()[:3] {
			spans = append(spans, fmt.Sprintf(
				`{"traceId":"%016x","id":"%016x","parentId":"%016x","kind":"SERVER","name":"/charge","timestamp":%d,"duration":900,"localEndpoint":{"serviceName":%q}}`,
				at.Unix(), n+1, n, at.UnixMicro(), name))
		}
	}
	traces := "[" + strings.Join(spans, ",") + "]"
	files := fstest.MapFS{"flows.log.gz": {Data: harness.Gzip(t, []byte(flows.String()))}}
	for name, content := range map[string]string{
		"hosts.csv": hosts, "logs/flows.log": flows.String(), "traces.json": traces, "traces/traces.json": traces,
		"balancers.yaml":  "- {service: edge-lb, kind: load_balancer, address: 10.1.0.1}\n",
		"events.json":     fmt.Sprintf(`{"events":[{"timestamp":%d,"message":"2 eni-0 10.0.0.1 10.0.1.1 %d 1200"}]}`, now.UnixMilli(), now.Unix()),
		"interfaces.json": `{"NetworkInterfaces":[{"NetworkInterfaceId":"eni-9","PrivateIpAddress":"10.2.0.1"}]}`,
		"cluster.json":    `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"cart","namespace":"shop"},"status":{"podIP":"10.3.0.1"}}`,
		"scrapes/web.txt": `traces_service_graph_request_total{client="web",server="checkout"} 7` + "\n",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, files))
	return folder
}
