package inventory_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

const shopYAML = `apiVersion: v1
kind: List
items:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}}}
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {topology.kubernetes.io/zone: eu-1a}}
  status: {addresses: [{type: InternalIP, address: 10.0.0.1}, {type: Hostname, address: n1}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-5f449bdbb9-m45kh
    namespace: shop
    labels: {app: web, pod-template-hash: 5f449bdbb9, team: front, backstage.io/kubernetes-id: storefront}
    ownerReferences: [{kind: ReplicaSet, name: web-5f449bdbb9, controller: true}]
  spec: {nodeName: n1, containers: [{ports: [{name: http, containerPort: 8080}]}]}
  status: {phase: Running, podIP: 10.1.0.1, podIPs: [{ip: 10.1.0.1}, {ip: "fd00::1"}], startTime: "2026-01-01T00:00:00Z"}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: shop, labels: {app: db}, ownerReferences: [{kind: StatefulSet, name: db}]}
  spec: {nodeName: n1, containers: [{ports: [{containerPort: 5432, hostPort: 15432}]}]}
  status: {phase: Running, podIP: 10.1.0.2, hostIP: 10.0.0.1, startTime: 2026-01-01 00:00:00+00:00}
- apiVersion: v1
  kind: Pod
  metadata: {name: dns-x7k2p, namespace: infra, ownerReferences: [{kind: DaemonSet, name: dns}]}
  spec: {nodeName: n1, hostNetwork: true, containers: [{ports: [{containerPort: 53}]}]}
  status: {phase: Running, podIP: 10.0.0.1}
- apiVersion: v1
  kind: Pod
  metadata: {name: etcd-n1, namespace: infra, ownerReferences: [{kind: Node, name: n1}]}
  spec: {nodeName: n1, hostNetwork: true, containers: [{ports: [{containerPort: 2379}]}]}
  status: {phase: Running, podIP: 10.0.0.1}
- apiVersion: v1
  kind: Pod
  metadata: {name: pending, namespace: shop, creationTimestamp: null}
  status: {phase: Pending}
- apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: shop}
  spec: {clusterIP: 10.96.0.1, selector: {app: web}, ports: [{port: 80, targetPort: http}, {port: 81, targetPort: absent}]}
  status: {loadBalancer: {ingress: [{ip: 10.0.0.1}, {ip: 203.0.113.9}, {hostname: lb.example.com}]}}
- apiVersion: v1
  kind: Service
  metadata: {name: database, namespace: shop}
  spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432, targetPort: 5432}]}
- apiVersion: v1
  kind: Service
  metadata: {name: redis, namespace: shop}
  spec: {clusterIP: 10.96.0.3, ports: [{port: 6379}]}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: redis-1, namespace: shop, labels: {kubernetes.io/service-name: redis}}
  endpoints: [{addresses: [10.9.0.1]}]
  ports: [{port: 6380}]
`

func kubeList(items ...string) string {
	return `{"apiVersion": "v1", "items": [` + strings.Join(items, ",") + `], "kind": "List", "metadata": {}}`
}

func stampOf(seconds int64) string {
	return time.Unix(seconds, 0).UTC().Format(`"` + time.RFC3339 + `"`)
}

func podJSON(name, addr string, start int64, status string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q, "namespace": "shop"},
		"status": {%s "podIP": %q, "startTime": %s}}`, name, status, addr, stampOf(start))
}

func nameAt(inv *inventory.Inventory, addr string, at int64) string {
	h, _, _ := inv.Lookup(netip.MustParseAddr(addr), "", at)
	return nameOf(h)
}

func portHolder(inv *inventory.Inventory, addr string, port uint16) string {
	guest := inv.LookupSocket(netip.AddrPortFrom(netip.MustParseAddr(addr), port), 1_800_000_000)
	if whole, _, _ := inv.Lookup(netip.MustParseAddr(addr), "", 1_800_000_000); guest == whole {
		return ""
	}
	return nameOf(guest)
}

func TestKubernetesInEverySpelling(t *testing.T) {
	var document struct{ Items []map[string]any }
	require.NoError(t, yaml.Unmarshal([]byte(shopYAML), &document))
	var objects []string
	for _, item := range document.Items {
		text, err := json.MarshalIndent(item, "", "  ")
		require.NoError(t, err)
		objects = append(objects, string(text))
	}
	for name, files := range map[string][]string{
		"YAML": {shopYAML}, "BOM and CRLF": {"\ufeff" + strings.ReplaceAll(shopYAML, "\n", "\r\n")}, "twice": {shopYAML, kubeList(objects...)},
		"array": {"[" + strings.Join(objects, ",") + "]"}, "stream": {strings.Join(objects, "\n")}, "a file each": objects[1:],
		"documents": {"---\n" + strings.Join(objects, "\n---\n") + "\n---\n"}, "beside an empty list": {shopYAML, kubeList()},
	} {
		t.Run(name, func(t *testing.T) {
			inv := parse(t, files...)
			web := &inventory.Holder{Service: "shop/web", Zone: "eu-1a", Machine: "node/n1", Ports: []uint16{8080}}
			assert.Equal(t, web, holder(inv, "10.1.0.1", ""))
			assert.Equal(t, web, holder(inv, "fd00::1", "vpc-a"))
			assert.Equal(t, "shop/web", nameAt(inv, "10.1.0.1", 0), "a record with no time")
			assert.Equal(t, map[string][]string{
				"namespace": {"shop"}, "team": {"front"}, "pod_labels": {"app=web,backstage.io/kubernetes-id=storefront,team=front"},
			}, inv.Service("shop/web").Properties)
			assert.Equal(t, "shop/web.svc load_balancer", described(holder(inv, "10.96.0.1", "")))
			assert.Equal(t, "shop/web.svc load_balancer", described(holder(inv, "203.0.113.9", "")))
			assert.Equal(t, map[uint16]string{80: "shop/web"}, inv.Service("shop/web.svc").Routes)

			assert.Nil(t, inv.Service("shop/database.svc"), "headless")
			assert.Contains(t, inv.Service("shop/db").Aliases, "database.shop.svc.cluster.local")
			assert.Equal(t, map[uint16]string{6379: "shop/redis"}, inv.Service("shop/redis.svc").Routes, "no selector")
			assert.Equal(t, "shop/redis service", described(holder(inv, "10.9.0.1", "")))
		})
	}
}

func TestHostNetworkPodsGoByPortOrStopAtTheNode(t *testing.T) {
	inv := parse(t, shopYAML)
	assert.Equal(t, "node/n1", nameOf(holder(inv, "10.0.0.1", "")))
	for port, want := range map[uint16]string{53: "infra/dns", 2379: "infra/etcd", 15432: "shop/db", 80: "shop/web.svc", 22: "", 40000: ""} {
		assert.Equal(t, want, portHolder(inv, "10.0.0.1", port), port)
	}
	assert.Empty(t, portHolder(parse(t, shopYAML, "address,service\n10.0.0.1,mine"), "10.0.0.1", 53))
}

func TestARecycledAddressGoesByTime(t *testing.T) {
	finished := fmt.Sprintf(`"phase": "Succeeded", "containerStatuses": [{"state": {"terminated": {"finishedAt": %s}}}],`, stampOf(2000))
	waited := fmt.Sprintf(`"containerStatuses": [{"state": {"running": {"startedAt": %s}}}],`, stampOf(5000))
	inv := parse(t, kubeList(
		podJSON("job", "10.1.0.1", 1000, finished), podJSON("lost", "10.1.0.1", 3000, ""), podJSON("next", "10.1.0.1", 4000, waited),
		podJSON("evicted", "10.1.0.1", 6000, `"phase": "Failed",`),
	))
	for at, want := range map[int64]string{
		900: "", 990: "shop/job", 2000: "shop/job", 2001: "", 2990: "shop/lost", 4999: "shop/lost", 5000: "shop/next", 7000: "shop/next",
	} {
		assert.Equal(t, want, nameAt(inv, "10.1.0.1", at), at)
	}
}

func TestClustersAreScopedByNetwork(t *testing.T) {
	in := func(network, list string) string { return `{"network": "` + network + `",` + list[1:] }
	inv := parse(t, in("east", kubeList(podJSON("a", "10.1.0.1", 1, ""))), in("west", kubeList(podJSON("b", "10.1.0.1", 1, ""))))
	for network, want := range map[string]string{"east": "shop/a", "west": "shop/b", "": "", "north": ""} {
		assert.Equal(t, want, nameOf(holder(inv, "10.1.0.1", network)), network)
	}
}

func TestPodsOutrankInterfacesAndRangesButNotRows(t *testing.T) {
	inv := parse(t, kubeList(podJSON("a", "10.1.0.1", 1000, ""), podJSON("b", "10.1.0.2", 1000, ""), podJSON("c", "10.1.0.3", 1000, "")),
		listing(eni("eni-1", "vpc-a", "10.1.0.1", tagged("worker"))),
		"address,service,kind,owner\n10.1.0.0/24,range,,\n10.1.0.2,mine,,\n,shop/c,database,data")
	assert.Equal(t, "shop/a", nameOf(holder(inv, "10.1.0.1", "vpc-a")))
	assert.Equal(t, "worker", nameAt(inv, "10.1.0.1", 500))
	assert.Equal(t, "mine", nameOf(holder(inv, "10.1.0.2", "")))
	assert.Equal(t, "shop/c database", described(holder(inv, "10.1.0.3", "")))
	assert.Equal(t, "range", nameAt(inv, "10.1.0.3", 500))
	assert.Equal(t, []string{"range", "shop/c"}, inv.HoldersOf(netip.MustParseAddr("10.1.0.3")))
}

func TestWorkloadNames(t *testing.T) {
	for metadata, want := range map[string]string{
		`ownerReferences: [{kind: Job, name: report-29012345}]`:                                  "report",
		`ownerReferences: [{kind: Job, name: migrate-2}]`:                                        "migrate-2",
		`ownerReferences: [{kind: ReplicaSet, name: by-hand}]`:                                   "by-hand",
		`ownerReferences: [{kind: X, name: x}, {kind: Y, name: y, controller: true}]`:            "y",
		`ownerReferences: [{kind: ReplicaSet, name: a-1}], labels: {pod-template-hash: 3833961}`: "a",
		`generateName: runner-`: "runner",
		`labels: {app: other}`:  "bare",
	} {
		inv := parse(t, "apiVersion: v1\nkind: Pod\nstatus: {podIP: 10.1.0.1}\nmetadata: {name: bare, "+metadata+"}")
		assert.Equal(t, "default/"+want, nameOf(holder(inv, "10.1.0.1", "")), metadata)
	}
}

func TestBadManifests(t *testing.T) {
	list := kubeList(podJSON("a", "10.1.0.1", 1, ""))
	for content, want := range map[string]string{
		list[:len(list)-9]:                                                     "file: the JSON is cut short",
		strings.Replace(list, "1970-", "x", 1):                                 `Pod "a": parsing time`,
		strings.Replace(shopYAML, "port: 80,", "port: x,", 1):                  `Service "web": yaml: unmarshal errors: line 40`,
		kubeList(podJSON("a\tb", "10.1.0.1", 1, "")):                           "control character",
		kubeList(podJSON("", "10.1.0.1", 1, "")):                               "no metadata.name",
		strings.Replace(list, `"status":`, `"status"`, 1):                      "file:2: invalid character",
		"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec: {}": "it has no Pod",
	} {
		_, err := inventory.Parse("file", []byte(content))
		assert.ErrorContains(t, err, want)
	}
	for _, entries := range []string{"items", "services"} {
		inv := parse(t, "apiVersion: v1\nkind: Hosts\nmetadata: {name: mine}\n"+entries+": [{service: web, address: 10.0.0.1}]")
		assert.Equal(t, "web", nameOf(holder(inv, "10.0.0.1", "")), "a hand-written file with such a header")
	}
}

func sample(t *testing.T, name string) *inventory.Inventory {
	path := filepath.Join("../../../shared/samples", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip("no samples")
	}
	inv, err := inventory.Load(path)
	require.NoError(t, err)
	return inv
}

func TestKubernetesSamples(t *testing.T) {
	bookinfo := sample(t, "k8s/pods-bookinfo.json")
	for i, name := range []string{"details-v1", "reviews-v2", "reviews-v3", "ratings-v1", "reviews-v1", "productpage-v1"} {
		assert.Equal(t, "default/"+name, nameOf(holder(bookinfo, fmt.Sprint("10.244.0.1", i), "")))
	}
	hosts := sample(t, "k8s/pods-hostnetwork.json")
	for _, addr := range []string{"10.186.164.166", "10.186.164.173", "10.186.164.174"} {
		assert.Equal(t, []string{"node/" + addr}, hosts.HoldersOf(netip.MustParseAddr(addr)))
	}
	assert.Equal(t, "kube-system-new/heapster", nameOf(holder(hosts, "172.30.86.160", "")))
	assert.Equal(t, topology.LoadBalancer, sample(t, "k8s/services-redacted-ips.json").Service("projectcontour/envoy.svc").Kind)
	assert.Equal(t, &inventory.Holder{Service: "default/dictionary1.svc", Kind: topology.LoadBalancer, Ports: []uint16{4001}},
		holder(sample(t, "k8s/service.json"), "10.47.248.116", ""))
	assert.Equal(t, "blee/fred", nameOf(holder(sample(t, "k8s/endpointslice.json"), "172.20.0.3", "")))
}
