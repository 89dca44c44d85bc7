package reports_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// pods gives each workload's address. The third byte is its node's number, and the node's own address ends in 1.
var pods = map[string]string{
	"web": "10.0.1.11", "job": "10.0.1.12", "cart": "10.0.2.11", "stock": "10.0.2.12", "cron": "10.0.3.11", "mail": "10.0.3.12",
}

func nodeOf(pod string) (name, address string) { return "n" + pods[pod][5:6], pods[pod][:7] + "1" }

func cluster(t *testing.T) string {
	var items []object
	for pod, address := range pods {
		node, host := nodeOf(pod)
		items = append(items,
			object{"kind": "Node", "metadata": object{"name": node}, "status": object{"addresses": []object{{"type": "InternalIP", "address": host}}}},
			object{
				"kind": "Pod", "metadata": object{"name": pod, "namespace": "a"}, "spec": object{"nodeName": node},
				"status": object{"phase": "Running", "podIP": address, "hostIP": host},
			})
	}
	list, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": items})
	require.NoError(t, err)
	return harness.File(t, "cluster.json", list)
}

// defaultFields logs calls of "CALLER CALLEE PORT" as both nodes do. The caller's node is a window ahead if the call ends in "split".
func defaultFields(calls ...string) (lines []string) {
	for i, call := range calls {
		words := strings.Fields(call)
		callerNode, callerHost := nodeOf(words[0])
		calleeNode, calleeHost := nodeOf(words[1])
		log := func(node, from, to string, at int64) {
			for port := 40000 + 10*i; port < 40003+10*i; port++ {
				const record = "2 1 eni-%s %s %s %v %v 6 1 100 %d %[6]d ACCEPT OK\n"
				lines = append(lines, fmt.Sprintf(record, node, from, to, port, words[2], at), fmt.Sprintf(record, node, to, from, words[2], port, at))
			}
		}
		log(calleeNode, pods[words[0]], calleeHost, start.Unix()+301)
		switch words[len(words)-1] {
		case "split":
			log(callerNode, callerHost, pods[words[1]], start.Unix()+299)
		case "half":
		default:
			log(callerNode, callerHost, pods[words[1]], start.Unix()+302)
		}
	}
	return lines
}

func TestTwoNodesRecordsAreJoinedIntoThePodsEdge(t *testing.T) {
	for name, c := range map[string]struct{ calls, want []string }{
		"by port": {[]string{"web cart 80", "job stock 81"}, []string{"a/job > a/stock 600B", "a/web > a/cart 600B"}},
		"by placement": {
			[]string{"web cart 80", "cron stock 80", "job mail 80"},
			[]string{"a/cron > a/stock 600B", "a/job > a/mail 600B", "a/web > a/cart 600B"},
		},
		"both ways":           {[]string{"web cart 80", "stock job 80"}, []string{"a/stock > a/job 600B", "a/web > a/cart 600B"}},
		"one caller":          {[]string{"web cart 80", "web stock 80"}, []string{"a/web > a/cart 600B", "a/web > a/stock 600B"}},
		"in two windows":      {[]string{"web cart 80 split"}, []string{"a/web > a/cart 600B"}},
		"on a high port":      {[]string{"web cart 50051"}, []string{"a/web > a/cart 600B"}},
		"with one node's log": {[]string{"web cart 10250 half", "cron cart 10250 half"}, []string{"a/cron > node/n2 600B", "a/web > node/n2 600B"}},
		"several are inferred": {
			[]string{"web cart 80", "job stock 80"},
			[]string{"a/job > a/cart 300B?", "a/job > a/stock 300B?", "a/web > a/cart 300B?", "a/web > a/stock 300B?"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			describe := func(m *servicemap.Map) []string {
				edges := brief(m)
				for i := range edges {
					if m.Edges[i].Inferred {
						edges[i] += "?"
					}
				}
				return edges
			}
			lines := defaultFields(c.calls...)
			result := harness.Run(t, "map", "--format=json", "--inventory", cluster(t), harness.File(t, "log", strings.Join(lines, "")))
			assert.Equal(t, c.want, describe(result.Map(t)), result.Stderr)

			server := harness.Serve(t, "--retention=forever", "--inventory", cluster(t))
			rand.New(rand.NewPCG(1, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			for _, line := range lines {
				server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(line))
			}
			assert.Equal(t, c.want, describe(graphOf(t, server)))
			caller, rest, _ := strings.Cut(c.want[0], " > ")
			callee, _, _ := strings.Cut(rest, " ")
			for _, question := range [][]string{{"blast-radius", callee}, {"explain", caller, callee}} {
				answer := harness.Run(t, append(question, "--server", server.URL, "--from=2026-01-01T00:00:00Z")...)
				assert.Contains(t, answer.Stdout, caller, answer.Stderr)
			}
		})
	}
}

func TestALongConnectionIsADependencyWhileItIsOpen(t *testing.T) {
	const zeek = `{"ts":%d,"id.orig_h":"10.0.0.1","id.orig_p":40000,"id.resp_h":"10.0.0.2","id.resp_p":5432,"proto":"tcp",` +
		`"duration":%d,"conn_state":"SF","history":"ShADadFf","orig_ip_bytes":%d,"_system_name":%q}` + "\n"
	const goflow = `{"type":"IPFIX","time_flow_start_ns":%d000000000,"time_flow_end_ns":%d000000000,"sampler_address":"192.0.2.1",` +
		`"bytes":%d,"src_addr":"10.0.0.1","dst_addr":"10.0.0.2","proto":"TCP","src_port":40000,"dst_port":5432}` + "\n"
	const seconds = 7200
	opened := start.Unix() + 299
	for name, log := range map[string]string{
		"Zeek":        fmt.Sprintf(zeek, opened, seconds, seconds, "a"),
		"two sensors": fmt.Sprintf(zeek, opened, seconds, seconds, "a") + fmt.Sprintf(zeek, opened, seconds, seconds, "b"),
		"NetFlow":     fmt.Sprintf(goflow, opened, opened+seconds, seconds),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.Serve(t, "--retention=forever")
			assert.Contains(t, server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(log)), fmt.Sprint(`"read":`, strings.Count(log, "\n"), ","))
			during := func(from, length time.Duration) []string {
				path := fmt.Sprintf("/v1/graph?from=%d&to=%d", start.Add(from).Unix(), start.Add(from+length).Unix())
				return brief(harness.Result{Stdout: server.OK(http.MethodGet, path, nil)}.Map(t))
			}
			assert.Equal(t, []string{"10.0.0.1 > 10.0.0.2 7200B"}, during(0, 24*time.Hour))
			assert.Equal(t, []string{"10.0.0.1 > 10.0.0.2 300B"}, during(time.Hour, 5*time.Minute))
			assert.Empty(t, during(125*time.Minute, time.Hour))
		})
	}
}
