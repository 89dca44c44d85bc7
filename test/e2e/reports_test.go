package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/harness"
)

// socket is an address and a port, and the JSON that describes their holder.
type socket struct {
	address string
	port    int
	holder  string
}

func hubblePod(address string, port int, namespace, pod string) socket {
	return socket{address, port, fmt.Sprintf(`"namespace":%q,"pod_name":%q`, namespace, pod)}
}

func hubbleLine(protocol string, from, to socket, more string) string {
	return fmt.Sprintf(`{"flow":{"time":"2026-01-01T10:00:00Z","IP":{"source":%q,"destination":%q},"l4":{%q:{"source_port":%d,"destination_port":%d}},`+
		`"source":{%s},"destination":{%s},%s}}`+"\n", from.address, to.address, protocol, from.port, to.port, from.holder, to.holder, more)
}

// netObservLine has 100 bytes.
func netObservLine(src, dst, more string) string {
	return fmt.Sprintf(`{"TimeFlowStartMs":1767261600000,"SrcAddr":%q,"DstAddr":%q,"SrcPort":40000,"DstPort":80,"Proto":6,"Bytes":100,"Packets":1,%s}`+"\n", src, dst, more)
}

// goflow2Line has 100 bytes.
func goflow2Line(sampler string, rate int, src, dst string) string {
	return fmt.Sprintf(`{"time_flow_start_ns":1767261600000000000,"sampler_address":%q,"sampling_rate":%d,"src_addr":%q,"dst_addr":%q,`+
		`"src_port":40000,"dst_port":80,"proto":"TCP","bytes":100,"packets":1}`+"\n", sampler, rate, src, dst)
}

func azureDocument(tuples ...string) string {
	return `{"records":[{"flows":[{"flowTuples":["` + strings.Join(tuples, `","`) + `"]}]}]}` + "\n"
}

// report is a fault that users of another map have met, and the map that is right.
type report struct {
	flows, inventory string
	edges, denied    []string
}

const (
	asRequest = `"verdict":"FORWARDED","is_reply":false`
	asReply   = `"verdict":"FORWARDED","is_reply":true`
)

func awsReports() map[string]report {
	const record = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 40000 80 6 1 100 1767261600 1767261620 ACCEPT OK\n"
	direct := []string{"10.0.0.1 -> 10.0.0.2 [80] 100"}
	return map[string]report{
		"datadog-serverless-functions 43: a dash for packets": {flows: strings.Replace(record, " 6 1 ", " 6 - ", 1), edges: direct},
		"graylog-plugin-integrations 336: NODATA comes first": {
			flows: "2 123456789010 eni-1 - - - - - - - 1767261600 1767261620 - NODATA\n" + record, edges: direct,
		},
		"elastic integrations 8532: 29 fields in alphabetical order": {
			flows: "account-id action az-id bytes dstaddr dstport end flow-direction instance-id interface-id log-status packets " +
				"pkt-dst-aws-service pkt-dstaddr pkt-src-aws-service pkt-srcaddr protocol region srcaddr srcport start sublocation-id " +
				"sublocation-type subnet-id tcp-flags traffic-path type version vpc-id\n" +
				"1 ACCEPT az 100 10.0.0.2 80 1767261620 egress i-1 eni-1 OK 1 - 10.0.0.2 - 10.0.0.1 6 r 10.0.0.1 40000 1767261600 - - s 2 1 IPv4 5 vpc-1\n",
			edges: direct,
		},
	}
}

const serviceWithOnePod = `{"apiVersion":"v1","kind":"List","items":[
{"apiVersion":"v1","kind":"Service","metadata":{"name":"sql","namespace":"shop"},"spec":{"clusterIP":"10.96.0.9","ports":[{"port":5432}]}},
{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","addressType":"IPv4","ports":[{"port":5432}],
 "metadata":{"name":"sql-x2x4z","namespace":"shop","labels":{"kubernetes.io/service-name":"sql"}},
 "endpoints":[{"addresses":["10.0.0.2"],"targetRef":{"kind":"Pod","name":"db-0","namespace":"shop"}}]},
{"apiVersion":"v1","kind":"Pod","status":{"phase":"Running","podIP":"10.0.0.2"},
 "metadata":{"name":"db-0","namespace":"shop","ownerReferences":[{"kind":"StatefulSet","name":"db","controller":true}]}}]}`

func hubbleReports() map[string]report {
	web := hubblePod("10.0.0.1", 40000, "shop", "web-7d9f8b6c5d-x2x4z")
	db := hubblePod("10.0.0.2", 5432, "shop", "db-0")
	dns := hubblePod("10.0.0.3", 53, "kube-system", "dns-x2x4z")
	world := socket{"203.0.113.1", 443, `"labels":["reserved:world"]`}
	in := func(cluster string, s socket) socket {
		return socket{s.address, s.port, s.holder + `,"cluster_name":"` + cluster + `"`}
	}
	local := socket{web.address, web.port, web.holder + `,"workloads":[{"name":"web","kind":"Deployment"}]`}
	labelled := socket{web.address, web.port, `"labels":["k8s:app=web","k8s:io.kubernetes.pod.namespace=shop"]`}
	webToDB := []string{"shop/web -> shop/db [5432] 0"}
	return map[string]report{
		"cilium 18196: replies to the network are marked as requests": {
			flows: hubbleLine("TCP", web, db, asRequest) + hubbleLine("TCP", db, web, asRequest+`,"trace_observation_point":"TO_NETWORK"`), edges: webToDB,
		},
		"cilium 13796: drops have no is_reply": {flows: hubbleLine("TCP", web, db, `"verdict":"DROPPED"`), denied: []string{"shop/web -> shop/db"}},
		"cilium 25676: other nodes lack the workload": {
			flows: hubbleLine("TCP", local, db, asRequest) + hubbleLine("TCP", web, db, asRequest) + hubbleLine("TCP", labelled, db, asRequest) +
				hubbleLine("TCP", socket{web.address, web.port, ""}, db, asRequest),
			edges: webToDB,
		},
		"cilium 21251: translated flows lack the Service": {
			flows: hubbleLine("TCP", web, socket{"10.96.0.9", 5432, ""}, asRequest+`,"destination_service":{"name":"db","namespace":"shop"}`) +
				hubbleLine("TCP", web, db, asRequest),
			edges: webToDB,
		},
		"cilium 21251: a Service leads to its pods by their EndpointSlice": {
			flows: hubbleLine("TCP", web, socket{"10.96.0.9", 5432, ""}, asRequest+`,"destination_service":{"name":"sql","namespace":"shop"}`) +
				hubbleLine("TCP", web, db, asRequest),
			inventory: serviceWithOnePod, edges: []string{"shop/web -> shop/db [5432] 0 via [shop/sql.svc]"},
		},
		"cilium 13744: UDP replies show as requests": {
			flows: hubbleLine("UDP", dns, web, asRequest) + hubbleLine("UDP", dns, web, `"verdict":"FORWARDED"`),
			edges: []string{"shop/web -> kube-system/dns [53] 0"},
		},
		"deepflow 2281: a connection older than the log, to a high port": {
			flows: hubbleLine("TCP", socket{db.address, 50051, db.holder}, web, asReply), edges: []string{"shop/web -> shop/db [50051] 0"},
		},
		"skywalking 3792: two sites have the same addresses": {
			flows:     hubbleLine("TCP", in("east", web), in("east", db), asRequest) + hubbleLine("TCP", in("west", db), in("west", web), asReply),
			inventory: "address,network,service\n10.0.0.1,east,a\n10.0.0.2,east,b\n10.0.0.1,west,c\n10.0.0.2,west,d\n",
			edges:     []string{"a -> b [5432] 0", "c -> d [5432] 0"},
		},
		"grafana 70803: one name in two namespaces": {
			flows: hubbleLine("TCP", web, db, asRequest) + hubbleLine("TCP", hubblePod("10.0.0.4", 40000, "staging", "web-7d9f8b6c5d-x2x4z"), db, asRequest),
			edges: []string{"shop/web -> shop/db [5432] 0", "staging/web -> shop/db [5432] 0"},
		},
		"hubble 827: all outside is world": {
			flows: hubbleLine("TCP", web, world, asRequest+`,"destination_names":["pay.example"]`) +
				hubbleLine("TCP", world, web, asReply+`,"source_names":["pay.example"]`) + hubbleLine("TCP", web, socket{"198.51.100.7", 443, world.holder}, asRequest),
			inventory: "address,service,kind\n198.51.100.0/24,partner,external\n",
			edges:     []string{"shop/web -> pay.example [443] 0", "shop/web -> partner [443] 0"},
		},
		"otterize 120: an address passes to another pod": {
			flows: hubbleLine("TCP", web, db, asRequest) +
				strings.Replace(hubbleLine("UDP", hubblePod(web.address, 40000, "shop", "job-x2x4z"), dns, asRequest), "10:00:00", "10:01:00", 1),
			edges: []string{"shop/web -> shop/db [5432] 0", "shop/job -> kube-system/dns [53] 0"},
		},
	}
}

func otherReports() map[string]report {
	const (
		names    = `"SrcK8S_OwnerName":"web","DstK8S_OwnerName":"db","FlowDirection":`
		onHost   = `"SrcK8S_Type":"Pod","SrcK8S_HostIP":"10.0.0.1","SrcK8S_HostName":"n1","SrcK8S_OwnerName":`
		zeekHead = "#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tconn_state\thistory\torig_ip_bytes\tresp_ip_bytes\n"
	)
	const a, b, c = "10.0.0.1", "10.0.0.2", "10.0.0.3"
	return map[string]report{
		"netobserv-web-console 378: flows within a node": {
			flows: netObservLine(a, b, names+"2") + netObservLine(a, c, names+"1") + netObservLine(a, c, names+"0"), edges: []string{"web -> db [80] 200"},
		},
		"netobserv-ebpf-agent 66: a flow is reported four times": {
			flows: netObservLine(a, b, names+"1") + netObservLine(a, b, names+`1,"Duplicate":true`) +
				netObservLine(a, b, names+"0") + netObservLine(a, b, names+`0,"Duplicate":true`),
			edges: []string{"web -> db [80] 100"},
		},
		"a flow passes three routers, and another only one of them": {
			flows:     goflow2Line("192.0.2.1", 0, a, b) + goflow2Line("192.0.2.2", 0, a, b) + goflow2Line("192.0.2.3", 0, a, b) + goflow2Line("192.0.2.1", 0, a, c),
			inventory: "address,service\n10.0.0.1,web\n10.0.0.2,db\n10.0.0.3,cache\n", edges: []string{"web -> db [80] 100", "web -> cache [80] 100"},
		},
		"both ends log to an NSG and to a VNet": {
			flows: azureDocument("1767261600,10.0.0.1,10.0.0.2,40000,80,T,O,A,E,1,40,1,60", "1767261600,10.0.0.1,10.0.0.2,40000,80,T,I,A,E,1,40,1,60") +
				azureDocument("1767261600000,10.0.0.1,10.0.0.2,40000,80,6,O,E,NX,1,40,1,60", "1767261600000,10.0.0.1,10.0.0.2,40000,80,6,I,E,NX,1,40,1,60"),
			edges: []string{"10.0.0.1 -> 10.0.0.2 [80] 100"},
		},
		"sof-elk 331: NSG tuples without state and counters": {
			flows: azureDocument("1767261600,10.0.0.1,10.0.0.2,40000,80,T,O,A"), edges: []string{"10.0.0.1 -> 10.0.0.2 [80] 0"},
		},
		"goflow 103: sampled volumes are too low": {flows: goflow2Line("192.0.2.1", 512, a, b), edges: []string{"10.0.0.1 -> 10.0.0.2 [80] 51200"}},
		"zeek 3235: the broadcast address is the client": {
			flows: zeekHead + "1767261600.0\t255.255.255.255\t40000\t10.0.0.1\t4789\tudp\tSHR\t^d\t0\t100\n", edges: []string{"10.0.0.1 -> 255.255.255.255 [40000] 100"},
		},
		"otterize 228: pods on the host's network share its address": {
			flows: netObservLine(a, b, onHost+`"exporter"`) + netObservLine(a, b, onHost+`"proxy"`), edges: []string{"node/n1 -> 10.0.0.2 [80] 200"},
		},
	}
}

// The names are those of public issues and pull requests.
func TestFaultsThatOtherMapsHaveHad(t *testing.T) {
	for _, reports := range []map[string]report{awsReports(), hubbleReports(), otherReports()} {
		for name, r := range reports {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				args := []string{harness.File(t, "flows", r.flows), "--denied"}
				if r.inventory != "" {
					args = append(args, "--inventory", harness.File(t, "inventory", r.inventory))
				}
				m := mapJSON(t, args...)
				var denied []string
				for _, d := range m.Denied {
					denied = append(denied, d.Source+" -> "+d.Target)
				}
				assert.ElementsMatch(t, r.edges, edges(m))
				assert.ElementsMatch(t, r.denied, denied)
				assert.Empty(t, m.Records.Problems)
			})
		}
	}
}
