package simulator

import (
	"fmt"
	"time"
)

// Namespace is that of every pod in the formats that name them, and the project of every machine.
const Namespace = "fleet"

// pod is the name of the pod with an address. Its end is five characters of Kubernetes' alphabet.
func pod(n *node, address string) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	var id uint64
	for _, char := range []byte(address) {
		id = mix(id + uint64(char))
	}
	name := []byte(n.name + "-7d9f8b6c5d-")
	for range 5 {
		name = append(name, alphabet[id%uint64(len(alphabet))])
		id /= uint64(len(alphabet))
	}
	return string(name)
}

func (v *view) stamp() string {
	return time.Unix(v.start, 100_000_001+int64(v.bytes)*1000).UTC().Format(time.RFC3339Nano)
}

func appendHubble(b []byte, v *view, _ int) []byte {
	stamp := v.stamp()
	dropped := v.outcome == rejected
	b = fmt.Appendf(b, `{"flow":{"time":"%s","verdict":"%s","ethernet":{"source":"d2:00:00:00:00:01","destination":"d2:00:00:00:00:02"},`+
		`"IP":{"source":"%s","destination":"%s","ipVersion":"IPv4"},"l4":{"TCP":{"source_port":%d,"destination_port":%d,"flags":{%s}}}`,
		stamp, either(dropped, "DROPPED", "FORWARDED"), v.src, v.dst, v.srcPort, v.dstPort, either(v.atSender || dropped, `"SYN":true`+either(v.reply, `,"ACK":true`, ""), `"PSH":true,"ACK":true`))
	b = appendHubbleEnd(b, "source", v.from, v.src, v.atSender)
	b = appendHubbleEnd(b, "destination", v.to, v.dst, !v.atSender)
	return fmt.Appendf(b, `,"Type":"L3_L4","node_name":"node-1","event_type":{"type":4},"traffic_direction":"%s","trace_observation_point":"%s",%s`+
		`"Summary":"TCP Flags: ACK"},"node_name":"node-1","time":"%s"}`+"\n",
		either(v.atSender != v.reply, "EGRESS", "INGRESS"), either(v.atSender, "TO_OVERLAY", "TO_ENDPOINT"),
		either(v.atSender || dropped, "", fmt.Sprintf(`"is_reply":%t,`, v.reply)), stamp)
}

// appendHubbleEnd names the workload only of a pod on the node that logs, as Hubble does.
func appendHubbleEnd(b []byte, end string, n *node, address string, local bool) []byte {
	if n.kind == kindExternal {
		return fmt.Appendf(b, `,"%[1]s":{"identity":2,"labels":["reserved:world"]},"%[1]s_names":["%[2]s"]`, end, n.name)
	}
	b = fmt.Appendf(b, `,"%[1]s":{"identity":%[2]d,"namespace":"%[3]s","labels":["k8s:app=%[4]s",`+
		`"k8s:io.cilium.k8s.namespace.labels.kubernetes.io/metadata.name=%[3]s","k8s:io.cilium.k8s.policy.cluster=default",`+
		`"k8s:io.cilium.k8s.policy.serviceaccount=%[4]s","k8s:io.kubernetes.pod.namespace=%[3]s"],"pod_name":"%[5]s"`,
		end, 1000+int(n.port), Namespace, n.name, pod(n, address))
	if local {
		b = fmt.Appendf(b, `,"workloads":[{"name":"%s","kind":"Deployment"}]`, n.name)
	}
	return append(b, '}')
}

func appendNetObserv(b []byte, v *view, _ int) []byte {
	b = fmt.Appendf(b, `{"AgentIP":"192.0.2.1","Bytes":%d,"Dscp":0`, v.bytes)
	b = appendNetObservEnd(b, "Dst", v.to, v.dst, v.dstPort)
	b = fmt.Appendf(b, `,"Etype":2048,"Flags":[%s,"ACK"],"FlowDirection":%s,"IfDirections":[1],"Interfaces":["eth0"],"K8S_FlowLayer":"app","Packets":%d`,
		either(v.reply, `"SYN_ACK"`, `"SYN"`), either(v.atSender, "1", "0"), v.packets)
	if v.outcome == rejected {
		b = fmt.Appendf(b, `,"PktDropBytes":%d,"PktDropLatestDropCause":"OVS_DROP_LAST_ACTION","PktDropPackets":%d`, v.bytes, v.packets)
	}
	b = appendNetObservEnd(append(b, `,"Proto":6,"Sampling":1`...), "Src", v.from, v.src, v.srcPort)
	return fmt.Appendf(b, `,"TimeFlowEndMs":%d900,"TimeFlowStartMs":%[1]d100,"TimeReceived":%d}`+"\n", v.start, v.start+5)
}

func appendNetObservEnd(b []byte, end string, n *node, address string, port uint16) []byte {
	b = fmt.Appendf(b, `,"%sAddr":"%s"`, end, address)
	if n.kind != kindExternal {
		b = fmt.Appendf(b, `,"%[1]sK8S_HostIP":"192.0.2.1","%[1]sK8S_HostName":"node-1","%[1]sK8S_Name":"%[2]s","%[1]sK8S_Namespace":"%[3]s",`+
			`"%[1]sK8S_OwnerName":"%[4]s","%[1]sK8S_OwnerType":"Deployment","%[1]sK8S_Type":"Pod"`, end, pod(n, address), Namespace, n.name)
	}
	return fmt.Appendf(b, `,"%[1]sMac":"0A:58:00:00:00:01","%[1]sPort":%[2]d`, end, port)
}
