package readers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// facts spells what an input of one record gives.
func facts(got result) string {
	var words []string
	for _, skip := range got.Skips {
		words = append(words, "skipped="+string(skip.Reason)+skip.Detail)
	}
	ends := [...]string{"?", "src", "dst"}
	for _, r := range got.Records {
		words = append(words, fmt.Sprintf("src=%s:%d dst=%s:%d protocol=%d bytes=%d packets=%d opener=%s at=%s denied=%t further=%t",
			r.Src, r.SrcPort, r.Dst, r.DstPort, r.Protocol, r.Bytes, r.Packets, ends[r.Opener], ends[r.SeenAt], r.Denied, r.Logger == flow.Transit))
		var labels flow.Labels
		if r.Labels != nil {
			labels = *r.Labels
		}
		words = append(words, "from="+labels.SrcName, "to="+labels.DstName, "network="+labels.SrcNetwork)
	}
	return strings.Join(words, " ")
}

type ruleCase struct{ name, input, want string }

func ruleCases() []ruleCase {
	hubble := func(pairs ...string) string { return edit(hubbleFlow, pairs...) }
	from := func(source string) string { return hubble(`"source":{}`, `"source":{`+source+`}`) }
	pod := func(name string) string { return from(`"namespace":"shop","pod_name":"` + name + `"`) }
	gcp := func(more string) string { return edit(gcpEntry, `"reporter"`, more+`,"reporter"`) }
	netObserv := func(more string) string { return edit(netObservFlow, `"Flags":16`, more) }
	zeek := func(pairs ...string) string { return zeekHeader + edit(zeekLine, pairs...) }
	ecs := func(values string) string {
		return "srcaddr dstaddr flow-direction instance-id ecs-cluster-name ecs-service-name\n10.0.0.1 10.0.0.2 " + values + "\n"
	}
	return []ruleCase{
		{"Hubble request", hubbleFlow, "opener=src bytes=0"},
		{"Hubble reply", hubble("false", "true", "40000", "80", "443", "50000"), "opener=dst"},
		{"Hubble old reply", hubble(`"is_reply":false`, `"reply":true`, "40000", "80"), "opener=dst"},
		{"Hubble unknown direction", hubble(`,"is_reply":false`, ""), "opener=?"},
		{"Hubble reply marked as a request", hubble("40000", "443", `n_port":443`, `n_port":50000`), "opener=?"},
		{"Hubble SYN to a high port", hubble("40000", "2000", "443", "50051", "ACK", "SYN"), "opener=src"},
		{"Hubble SYN-ACK", hubble(`"ACK"`, `"SYN":true,"ACK"`), "opener=dst"},
		{"Hubble socket", hubble(`"source_port":40000,`, "", `,"is_reply":false`, "", "FORWARDED", "TRACED"), "opener=src denied=false"},
		{"Hubble ping", hubble(`"TCP":{"source_port":40000,"destination_port":443,"flags":{"ACK":true}}`, `"ICMPv4":{}`), "protocol=1"},
		{"Hubble drop", hubble("FORWARDED", "DROPPED"), "denied=true"},
		{"Hubble audit", hubble("FORWARDED", "AUDIT"), "denied=false"},
		{"Hubble lost", `{"lost_events":{"num_events_lost":4},"time":"2026-01-01T10:00:00Z"}`, "skipped=lost_by_provider"},
		{"Hubble status", `{"node_status":{"state_change":"NODE_CONNECTED"}}`, "skipped=not_traffic"},
		{"Hubble ARP", `{"flow":{"verdict":"DROPPED","ethernet":{"source":"02:00:00:00:00:01"}}}`, "skipped=not_traffic"},
		{"Hubble without addresses", `{"flow":{"source":{"pod_name":"a-0"},"destination":{"pod_name":"b-0"}}}`, "from=a to=b"},
		{"Hubble workload", from(`"namespace":"shop","pod_name":"x","workloads":[{"name":"web","kind":"Rollout"},{"name":"y"}]`), "from=shop/web"},
		{"Hubble job", from(`"namespace":"shop","workloads":[{"name":"sync-29454360","kind":"Job"}]`), "from=shop/sync"},
		{"Hubble labels", from(`"labels":["k8s:app=web","k8s:io.kubernetes.pod.namespace=shop","k8s:version=1.2"]`), "from=shop/web"},
		{"Hubble versioned labels", from(`"namespace":"shop","labels":["k8s:app=web","k8s:version=v2"]`), "from=shop/web-v2"},
		{"Hubble host", from(`"labels":["reserved:kube-apiserver","reserved:remote-node"]`), "from=node/10.0.0.1"},
		{"Hubble cluster", from(`"cluster_name":"east"`), "network=east"},
		{"Hubble default cluster", from(`"cluster_name":"default"`), "network="},
		{"Hubble DNS", hubble(`"is_reply"`, `"destination_names":["b.example.","a.example."],"is_reply"`), "to=a.example"},
		{"Deployment", pod("web-api-7d9f8b6c5d-x2x4z"), "from=shop/web-api"},
		{"DaemonSet", pod("log-agent-x2x4z"), "from=shop/log-agent"},
		{"StatefulSet", pod("db-v2-11"), "from=shop/db-v2"},
		{"CronJob", pod("sync-29454360-x2x4z"), "from=shop/sync"},
		{"bare pod", pod("debug-shell"), "from=shop/debug-shell"},

		{"GCP at the receiver", edit(gcpEntry, "SRC", "DEST"), "at=dst opener=? further=false"},
		{"GCP at a gateway", edit(gcpEntry, "SRC", "SRC_GATEWAY"), "at=src further=true"},
		{"GCP drop", gcp(`"disposition":"DROPPED"`), "denied=true"},
		{"GCP machine", gcp(`"src_instance":{"project_id":"p","vm_name":"db"},"src_vpc":{"project_id":"host","vpc_name":"main"}`), "from=p/db network=host/main"},
		{"GCP group", gcp(`"src_instance":{"project_id":"p","vm_name":"web-x","managed_instance_group":{"name":"web"}}`), "from=p/web"},
		{"GCP pod", gcp(`"src_instance":{"vm_name":"node"},"src_gke_details":{"pod":{"pod_name":"db-0","pod_namespace":"shop"}}`), "from=shop/db"},
		{"GCP unnamed pod", gcp(`"src_instance":{"vm_name":"node"},"src_gke_details":{"cluster":{"cluster_name":"c"}}`), "from="},
		{"GCP service", gcp(`"dest_google_service":{"service_name":"logging.googleapis.com"}`), "to=logging.googleapis.com"},

		{"NSG", azureLog(edit(nsgTuple, "T,O", "U,I")), "protocol=17 at=dst opener=src further=true"},
		{"NSG v1", azureLog(edit(nsgTuple, ",E,1,200,2,1000", "")), "bytes=0 denied=false"},
		{"NSG begin", azureLog(edit(nsgTuple, "A,E,1,200,2,1000", "D,B,,,,")), "bytes=0 denied=true"},
		{"VNet denied", azureLog(edit(vnetTuple, ",E,", ",D,")), "denied=true further=false"},

		{"NetObserv sampled", netObserv(`"Sampling":50`), "bytes=60000 packets=150 at=src"},
		{"NetObserv SYN", netObserv(`"Flags":18`), "opener=src"},
		{"NetObserv SYN-ACK", netObserv(`"Flags":272`), "opener=dst"},
		{"NetObserv named SYN", netObserv(`"Flags":["SYN","ACK"]`), "opener=src"},
		{"NetObserv named SYN-ACK", netObserv(`"Flags":["ACK","SYN_ACK"]`), "opener=dst"},
		{"NetObserv duplicate", netObserv(`"Duplicate":true`), "skipped=duplicate"},
		{"NetObserv conversation", netObserv(`"_RecordType":"heartbeat"`), "skipped=duplicate"},
		{"NetObserv flow of a conversation", netObserv(`"_RecordType":"flowLog"`), "bytes=1200"},
		{"NetObserv all dropped", netObserv(`"PktDropPackets":3`), "denied=true"},
		{"NetObserv some dropped", netObserv(`"PktDropPackets":1`), "denied=false"},
		{"NetObserv stray packets", netObserv(`"PktDropPackets":3,"PktDropLatestDropCause":"SKB_DROP_REASON_TCP_OLD_DATA"`), "denied=false"},
		{"NetObserv Service", netObserv(`"DstK8S_Type":"Service","DstK8S_Name":"db-1","DstK8S_Namespace":"shop"`), "to=shop/db-1 further=true"},
		{
			"NetObserv translated", netObserv(`"XlatSrcAddr":"10.0.0.1","XlatDstAddr":"10.0.0.3","XlatDstPort":8443,"XlatDstK8S_OwnerName":"db"`),
			"dst=10.0.0.3:8443 to=db",
		},
		{"NetObserv translation of the request", netObserv(`"XlatSrcAddr":"10.0.0.2","XlatDstAddr":"10.0.0.1"`), "dst=10.0.0.2:443"},
		{"NetObserv old names", netObserv(`"SrcPod":"db-0","SrcNamespace":"shop","K8S_ClusterName":"east"`), "from=shop/db network=east"},
		{"Loki labels", lokiAnswer(`{"SrcK8S_OwnerName":"web","SrcK8S_Namespace":"shop"}`, netObservFlow), "from=shop/web"},

		{"goflow2 flags of a whole flow", goflow2Flow, "opener=? bytes=1200"},
		{"goflow2 SYN alone", edit(goflow2Flow, ":27", ":2"), "opener=src"},
		{"goflow2 flags of one packet", edit(goflow2Flow, ":27", ":18", "IPFIX", "SFLOW_5"), "opener=dst"},
		{"goflow2 dropped", edit(goflow2Flow, `"as_path":[]`, `"forwarding_status":129`), "denied=true"},
		{"goflow2 ICMP", edit(goflow2Flow, "TCP", "IPv6-ICMP"), "protocol=58 dst=10.0.0.2:0"},
		{"goflow2 rare protocol", edit(goflow2Flow, "TCP", "VRRP"), "protocol=0"},
		{"goflow2 ARP", edit(goflow2Flow, "10.0.0.1", "", "10.0.0.2", ""), "skipped=not_traffic"},

		{"Zeek", zeek(), "opener=src denied=false"},
		{"Zeek missed handshake", zeek("SF\tShADadFf", "OTH\tDdA"), "opener=?"},
		{"Zeek starts with SYN-ACK", zeek("SF\tShADadFf", "OTH\tH"), "opener=dst"},
		{"Zeek refused", zeek("SF\tShADadFf", "REJ\tSr"), "denied=true"},
		{"Zeek unanswered", zeek("SF\tShADadFf", "S0\tS"), "denied=true"},
		{"Zeek sees one direction", zeek("SF\tShADadFf", "S0\tSAD"), "denied=false"},
		{"Zeek one-way UDP", zeek("tcp\tSF\tShADadFf", "udp\tS0\tD"), "denied=false opener=src"},
		{"Zeek ICMP", zeek("tcp\tSF\tShADadFf", "icmp\tOTH\t-"), "dst=10.0.0.2:0"},
		{"Zeek unset", zeek("1\t200\t2\t1000", "-\t-\t-\t-"), "bytes=0"},
		{"Zeek payload only", edit(zeekObject, "orig_ip_", "orig_", "resp_ip_", "resp_"), "bytes=1200"},
		{"Zeek dns log", `{"ts":1767261600.5,"id.orig_h":"10.0.0.1","id.resp_h":"10.0.0.2","query":"a"}`, "skipped=duplicate"},

		{"ECS egress", ecs("egress - prod web"), "from=prod/web to="},
		{"ECS ingress", ecs("ingress - prod web"), "from= to=prod/web"},
		{"ECS with no direction", ecs("- - prod web"), "from= to="},
		{"ECS on the instance's address", ecs("egress i-1 prod web"), "from= to="},
	}
}

func TestRulesOfEachSource(t *testing.T) {
	for _, test := range ruleCases() {
		assert.Subset(t, strings.Fields(facts(read(t, test.input))), strings.Fields(test.want), test.name)
	}
}
