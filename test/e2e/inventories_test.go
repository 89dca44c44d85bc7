package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const callsHeader = "srcaddr dstaddr srcport dstport protocol packets bytes start end action vpc-id\n"

func callAt(at int64, client, server string, port int, network string) string {
	return fmt.Sprintf("%s %s 50000 %d 6 10 5000 %d %[4]d ACCEPT %s\n", client, server, port, at, network)
}

func pairsAndVias(m *servicemap.Map) (all []string) {
	for _, e := range m.Edges {
		all = append(all, strings.Join(append([]string{e.Source, e.Target}, e.Via...), " "))
	}
	return all
}

func podManifest(name, addr string, start int64, spec string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: shop, labels: {app: %[1]s}}
spec: {%s}
status: {podIP: %s, startTime: %s}
`, name, spec, addr, time.Unix(start, 0).UTC().Format(time.RFC3339))
}

func serviceManifest(name, addr string, port int) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Service\nmetadata: {name: %s, namespace: shop}\n"+
		"spec: {clusterIP: %s, selector: {app: %[1]s}, ports: [{port: %[3]d}]}\n", name, addr, port)
}

func TestMapWithKubernetesFiles(t *testing.T) {
	t.Parallel()
	const at, onHost = 1_700_000_000, "hostNetwork: true, nodeName: n1"
	client := podManifest("client", "10.1.0.9", at, "")
	inNetwork := func(network, name string) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": "PodList", "network": %q, "items": [
			{"metadata": {"name": "%s-client"}, "status": {"podIP": "10.1.0.1"}}, {"metadata": {"name": %[2]q}, "status": {"podIP": "10.1.0.2"}}]}`, network, name)
	}
	for name, c := range map[string]struct {
		inventories []string
		calls       string
		want        []string
	}{
		"a recycled address invents no caller": {
			[]string{podManifest("old", "10.1.0.1", at, "") + podManifest("new", "10.1.0.1", at+100, "") + client + podManifest("db", "10.1.0.2", at, "")},
			callAt(at+99, "10.1.0.1", "10.1.0.2", 5432, "-") + callAt(at+100, "10.1.0.1", "10.1.0.9", 80, "-"),
			[]string{"shop/old shop/db", "shop/new shop/client"},
		},
		"calls on the host's network go by port, or stop at the node": {
			[]string{client + podManifest("a", "10.0.0.1", at, onHost+", containers: [{ports: [{containerPort: 9100}]}]") + podManifest("b", "10.0.0.1", at, onHost)},
			callAt(at, "10.0.0.1", "10.1.0.9", 80, "-") + callAt(at, "10.1.0.9", "10.0.0.1", 9100, "-") + callAt(at, "10.1.0.9", "10.0.0.1", 22, "-"),
			[]string{"node/n1 shop/client", "shop/client shop/a", "shop/client node/n1"},
		},
		"a Service leads to the workload of its name": {
			[]string{client + podManifest("web", "10.1.0.1", at, "") + serviceManifest("web", "10.96.0.1", 80)},
			callAt(at, "10.1.0.9", "10.96.0.1", 80, "-"),
			[]string{"shop/client shop/web shop/web.svc"},
		},
		"an ingress draws no edge to a neighbour": {
			[]string{
				client + podManifest("other", "10.1.0.8", at, "") + podManifest("ingress", "10.1.0.3", at, "") +
					podManifest("web", "10.1.0.1", at, "") + podManifest("admin", "10.1.0.2", at, ""),
				"service,kind,routes\nshop/ingress,proxy,80=shop/web 81=shop/admin",
			},
			callAt(at, "10.1.0.9", "10.1.0.3", 80, "-") + callAt(at, "10.1.0.8", "10.1.0.3", 81, "-") +
				callAt(at, "10.1.0.3", "10.1.0.1", 8080, "-") + callAt(at, "10.1.0.3", "10.1.0.2", 8080, "-"),
			[]string{"shop/client shop/web shop/ingress", "shop/other shop/admin shop/ingress"},
		},
		"sites that share addresses stay apart": {
			[]string{inNetwork("vpc-a", "east"), inNetwork("vpc-b", "west")},
			callAt(at, "10.1.0.1", "10.1.0.2", 80, "vpc-a") + callAt(at, "10.1.0.1", "10.1.0.2", 80, "vpc-b"),
			[]string{"default/east-client default/east", "default/west-client default/west"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{harness.File(t, "flows", callsHeader+c.calls)}
			for _, content := range c.inventories {
				args = append(args, "--inventory", harness.File(t, "inventory", content))
			}
			assert.ElementsMatch(t, c.want, pairsAndVias(mapJSON(t, args...)))
		})
	}
}

func TestAHostNameAndAnAddressAreOneNode(t *testing.T) {
	t.Parallel()
	const at = 1_700_000_000
	cluster := podManifest("client", "10.1.0.9", at, "") + podManifest("redis", "10.1.0.1", at, "") +
		strings.Replace(serviceManifest("redis", "10.96.0.1", 6379), "name: redis", "name: cache", 1) +
		"---\napiVersion: backstage.io/v1alpha1\nkind: Resource\nmetadata: {name: redis}\nspec: {owner: data}\n"
	var spans []string
	for i, host := range []string{"cache.shop.svc.cluster.local", "cache.shop", "10.1.0.1"} {
		spans = append(spans, fmt.Sprintf(`{"traceId": "%032d", "spanId": "%016[1]d", "name": "get", "kind": 3, "startTimeUnixNano": "%[2]d000000000",
			"endTimeUnixNano": "%[2]d000000100", "attributes": [{"key": "server.address", "value": {"stringValue": %[3]q}}]}`, i+1, at+5, host))
	}
	traces := `{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "client"}}]},
		"scopeSpans": [{"spans": [` + strings.Join(spans, ",") + `]}]}]}`
	m := mapJSON(t, harness.File(t, "flows", callsHeader+callAt(at, "10.1.0.9", "10.1.0.1", 6379, "-")), harness.File(t, "traces", traces),
		"--inventory", harness.File(t, "cluster", cluster))
	require.Equal(t, []string{"shop/client shop/redis"}, pairsAndVias(m))
	assert.EqualValues(t, 3, m.Edges[0].Trace.Requests)
	assert.Equal(t, servicemap.Values{"data"}, m.Nodes[1].Properties["owner"])
}

func awaitText(t *testing.T, server *harness.Server, path, text string) {
	t.Helper()
	require.Eventually(t, func() bool {
		answer, err := server.Try(http.MethodGet, path, nil, nil)
		return err == nil && answer.Status == http.StatusOK && strings.Contains(answer.Body, text)
	}, 2*time.Minute, 50*time.Millisecond, "%s never had %s", path, text)
}

func TestLiveInventoriesAcrossMembersAndRestarts(t *testing.T) {
	t.Parallel()
	const pods = "/api/v1/namespaces/default/pods"
	k := testenv.StartKubernetes(t)
	consul := testenv.StartConsul(t)
	now := time.Now().Unix()
	runPod := func(name, addr string, start int64) {
		k.Must(http.MethodPost, pods, fmt.Sprintf("metadata: {name: %s}\nspec: {containers: [{name: c, image: i}]}", name))
		k.Must(http.MethodPatch, pods+"/"+name+"/status",
			fmt.Sprintf(`{"status": {"phase": "Running", "podIP": %q, "startTime": %q}}`, addr, time.Unix(start, 0).UTC().Format(time.RFC3339)))
	}
	catalog, err := api.NewClient(&api.Config{Address: consul.Address})
	require.NoError(t, err)
	_, err = catalog.Raw().Write("/v1/catalog/register", json.RawMessage(`{"Node": "vm", "Address": "10.2.0.1",
		"Service": {"ID": "db", "Service": "db", "Port": 5432}, "Check": {"Name": "up", "ServiceID": "db", "Status": "critical"}}`), nil, nil)
	require.NoError(t, err)
	runPod("first", "10.1.0.1", now-3000)
	runPod("gone", "10.1.0.2", now-3000)

	shared := []string{"--consul", consul.Address, "--store", testenv.StartPostgres(t).URL}
	watching := harness.Serve(t, append(shared, "--kubernetes", k.Kubeconfig+",context=test", "--consul-catalog", consul.Address,
		"--inventory", harness.File(t, "hosts.csv", "address,service\n10.3.0.1,mainframe"))...)
	awaitText(t, watching, "/v1/services/default%2Ffirst", "first")
	awaitText(t, watching, "/v1/services/db", "unhealthy")
	watching.OK(http.MethodPost, "/v1/ingest", []byte(callsHeader+callAt(now-1000, "10.1.0.3", "10.2.0.1", 5432, "-")))
	runPod("early", "10.1.0.3", now-1000)
	k.Must(http.MethodDelete, pods+"/first", "")
	runPod("second", "10.1.0.1", now-2000)
	awaitText(t, watching, "/v1/services/default%2Fsecond", "second")

	require.Zero(t, watching.Stop())
	k.Must(http.MethodDelete, pods+"/gone", "")
	k.Must(http.MethodDelete, pods+"/second", "")
	runPod("third", "10.1.0.1", now-1000)
	watching.Start()
	flagless := harness.Serve(t, shared...)
	awaitText(t, flagless, "/v1/services/default%2Fthird", "third")
	flagless.OK(http.MethodPost, "/v1/ingest", []byte(callsHeader+
		callAt(now-2500, "10.1.0.1", "10.2.0.1", 5432, "-")+callAt(now-1500, "10.1.0.1", "10.3.0.1", 23, "-")+
		callAt(now-500, "10.1.0.1", "10.1.0.2", 80, "-")+callAt(time.Now().Unix()+300, "10.1.0.3", "10.1.0.2", 80, "-")))
	want := []string{"default/early db", "default/first db", "default/second mainframe", "default/third default/gone", "default/early 10.1.0.2"}
	assert.ElementsMatch(t, want, pairsAndVias(flagless.Map()))
	assert.ElementsMatch(t, want, pairsAndVias(watching.Map()))
}

func TestDeadInventoriesStallNothing(t *testing.T) {
	t.Parallel()
	dead := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	kubeconfig := harness.File(t, "kubeconfig", "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: 'http://"+dead+"'}}]")
	server := harness.Serve(t, "--kubernetes", kubeconfig, "--consul-catalog", dead)
	server.OK(http.MethodPost, "/v1/ingest", []byte(callsHeader+callAt(time.Now().Unix(), "10.1.0.1", "10.1.0.2", 80, "-")))
	assert.Equal(t, []string{"10.1.0.1 10.1.0.2"}, pairsAndVias(server.Map()))
	for _, source := range []string{"kubernetes", "consul"} {
		require.Eventually(t, func() bool { return server.Metric(`svcmap_enrichment_failures_total\{source="`+source+`"\}`) > 0 }, time.Minute, 50*time.Millisecond)
	}
	assert.Zero(t, server.Stop())
	for want, args := range map[string][]string{
		"given twice":   {"--kubernetes", kubeconfig, "--kubernetes", kubeconfig},
		"network=VALUE": {"--kubernetes", kubeconfig + ",vpc=a"},
		"no such file":  {"--kubernetes", kubeconfig + "-absent"},
		"context":       {"--kubernetes", kubeconfig + ",context=absent"},
		"CA File":       {"--consul-catalog", dead, "--consul-catalog-ca", kubeconfig + "-absent"},
	} {
		result := harness.Run(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", t.TempDir()}, args...)...)
		assert.NotZero(t, result.Status)
		assert.Contains(t, result.Stderr, want)
	}
}
