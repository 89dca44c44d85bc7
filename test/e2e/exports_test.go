package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const podInventory = `address,service,kind,pod_labels,routes,cidr
10.0.0.1,default/web,service,"app.kubernetes.io/name=web,canary=no,shard=1",,
10.0.0.2,"default/Cart: {x} #1",service,app=cart,,
10.96.0.9,default/api.svc,load_balancer,,80=default/api,
10.0.0.3,default/api,service,app=api,,
10.9.0.1,rds,database,,,10.9.0.0/24 fd00::/64
`

// flowTime puts all the lines of a test in one window.
var flowTime = time.Now().Unix()

func flowLine(from, to string, port int) string {
	const line = `{"time":%d,"src":%q,"dst":%q,"src_port":40000,"dst_port":%d,` +
		`"opener":"src","seen_at":"src","bytes":1000,"packets":1}` + "\n"
	return fmt.Sprintf(line, flowTime, from, to, port)
}

func TestKubernetesAcceptsTheDraftedPolicies(t *testing.T) {
	t.Parallel()
	inventory := harness.File(t, "inventory.csv", podInventory)
	flows := flowLine("198.51.100.1", "10.0.0.1", 443) + flowLine("10.0.0.1", "10.0.0.2", 80) + flowLine("10.0.0.1", "10.96.0.9", 80) +
		flowLine("10.0.0.3", "10.9.0.1", 5432) + flowLine("10.0.0.3", "10.7.7.7", 25) + flowLine("10.0.0.2", "203.0.113.9", 443)
	server := harness.Serve(t, "--inventory", inventory)
	server.OK(http.MethodPost, "/v1/ingest", []byte(flows))
	server.Map()
	asked := harness.Run(t, "network-policies", "--server", server.URL)
	require.Zero(t, asked.Status, asked.Stderr)
	assert.Contains(t, asked.Stdout, "# FRAGILE: default/api: egress to 10.7.7.7")
	_, policies, _ := strings.Cut(asked.Stdout, "\napiVersion")
	assert.Contains(t, harness.Pipe(t, []byte(flows), "map", "-", "--inventory", inventory, "--format", "Network-Policies").Stdout, policies)

	kubernetes := testenv.StartKubernetes(t)
	const path = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies"
	documents := strings.Split(asked.Stdout, "\n---\n")
	require.Len(t, documents, 3)
	for _, document := range documents {
		kubernetes.Must(http.MethodPost, path+"?fieldValidation=Strict", document)
	}
	assert.Contains(t, string(kubernetes.Must(http.MethodGet, path+"/svcmap-web", "")), `"matchLabels":{"app.kubernetes.io/name":"web","canary":"no","shard":"1"}`)
}

func TestOneMemberHasTheServiceGraphMetrics(t *testing.T) {
	t.Parallel()
	args := []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...)}
	deliver(t, members[0], 1, []byte(flowLine("10.0.0.1", "10.0.0.2", 80)))
	onlyHolder := func() (holder int) {
		require.Eventually(t, func() bool {
			series := 0
			for i, member := range members {
				answer, _ := member.Try(http.MethodGet, "/v1/exports/metrics", nil, nil)
				if n := strings.Count(answer.Body, `client="10.0.0.1"`); n > 0 {
					holder = i
					series += n
				} else if answer.Status != http.StatusOK {
					return false
				}
			}
			return series == 1
		}, 2*time.Minute, 100*time.Millisecond)
		return holder
	}
	holder := onlyHolder()
	members[holder].Stop()
	members = members[1-holder:][:1]
	onlyHolder()
}

func TestMapWritesTheFormatsOfOtherTools(t *testing.T) {
	inventory := harness.File(t, "inventory.csv", podInventory)
	for format, want := range map[string]string{"CSV": "default/api,rds,5432", "Grafana": `"mainstat": "1.0 kB"`, "jaeger": `"child": "rds"`, "backstage": "- resource:default/rds"} {
		result := harness.Pipe(t, []byte(flowLine("10.0.0.3", "10.9.0.1", 5432)), "map", "-", "--inventory", inventory, "--format", format)
		assert.Contains(t, result.Stdout, want, result.Stderr)
	}
}
