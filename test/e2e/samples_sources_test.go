package e2e_test

func hubbleSamples() map[string]sample {
	return map[string]sample{
		"bookinfo-tcp.jsonl": {read: 400, edges: []string{
			"bookinfo/productpage-v1 -> bookinfo/details-v1 [9080] 0",
			"bookinfo/productpage-v1 -> bookinfo/reviews-v1 [9080] 0",
			"bookinfo/productpage-v1 -> bookinfo/reviews-v2 [9080] 0",
			"bookinfo/productpage-v1 -> bookinfo/reviews-v3 [9080] 0",
			"bookinfo/ratings-v1 -> bookinfo/productpage-v1 [9080] 0",
			"bookinfo/reviews-v2 -> bookinfo/ratings-v1 [9080] 0",
			"bookinfo/reviews-v3 -> bookinfo/ratings-v1 [9080] 0", // known only by its labels, behind another node's proxy
			"kube-system/otelcol-hubble-collector -> jaeger/jaeger-default [14250] 0",
			"kube-system/otelcol-hubble-collector -> node/172.19.0.3 [4244] 0",
			// Health checks, and replies to the nodes' proxies.
			"node/10.244.0.148 -> 10.244.1.204 [4240] 0",
			"node/10.244.0.148 -> jaeger/jaeger-default [14269] 0",
			"node/10.244.0.148 -> bookinfo/productpage-v1 [9080] 0",
			"node/10.244.0.148 -> bookinfo/reviews-v2 [9080] 0",
			"node/10.244.1.29 -> bookinfo/ratings-v1 [9080] 0",
		}},
		"bookinfo-udp-dns.jsonl": {read: 400, edges: []string{
			"bookinfo/productpage-v1 -> kube-system/coredns [53] 0",
			"bookinfo/ratings-v1 -> kube-system/coredns [53] 0",
			"node/10.244.0.148 -> kube-system/coredns [53] 0", // the node's DNS proxy
		}},
		"legacy-reply-field.jsonl": {read: 10, edges: []string{
			"istio-system/istio-telemetry -> istio-system/istio-galley [9901] 0",
			"istio-system/prometheus -> bookinfo/reviews-v1 [15090] 0",
			"kube-system/event-exporter-gke -> internet [443] 0",
			"node/10.0.2.1 -> bookinfo/reviews-v1 [15020] 0",
			"node/10.0.2.1 -> kube-system/kube-dns [10054] 0",
		}},
	}
}

func gcpSamples() map[string]sample {
	return map[string]sample{
		"google-service.masked.ndjson": {read: 2, edges: []string{
			"elastic-logstash/testuser-flowfixtures-mig -> agentcommunication.googleapis.com [443] 1968",
			"elastic-logstash/testuser-flowfixtures-mig -> logging.googleapis.com [443] 38144",
		}},
		"dest-reporter.json": {read: 1, edges: []string{"internet -> test-project-id/test-vm-5 [22] 11590"}},
		"zero-bytes.json":    {read: 1, edges: []string{"internet -> test-project-id/test-mig-1 [443] 0"}},
	}
}

// The VNet samples hold each record twice, and nothing tells a copy from an equal increment.
func azureSamples() map[string]sample {
	return map[string]sample{
		"nsg-v2.masked.json":         {read: 153, denied: 75, edges: []string{"10.1.0.4 -> internet [443] 77945", "internet -> 10.1.0.4 [22] 0"}},
		"vnet-v4.masked.json":        {read: 166, denied: 134, partial: true, edges: []string{"10.1.0.4 -> internet [123 443] 151084"}},
		"vnet-v4-subnet.masked.json": {read: 68, denied: 42, edges: []string{"10.1.0.4 -> internet [123 443] 55696", "internet -> 10.1.0.4 [27583 27585 29544] 768"}},
	}
}

func netObservSamples() map[string]sample {
	return map[string]sample{
		"cli-readme.json": {read: 1, edges: []string{"3e06:6c10:6440:2:a80:37:b756:270f -> f904:ece9:ba63:6ac7:8018:1e5:7130:0 [9999] 561"}},
		"flp-ipfix.jsonl": {read: 100, edges: []string{
			"10.130.2.2 -> observatorium-loki-ingester [3100] 416000",
			"apiserver -> 10.0.128.25 [2379] 208000",
			"authentication-operator -> oauth-openshift [6443] 920000",
			"machine-api-controllers -> 172.30.0.1 [443] 364000",
			"prometheus-k8s -> 10.0.156.12 [9537] 1160000",
			"prometheus-k8s -> cluster-autoscaler-operator [9192] 256000",
			"prometheus-k8s -> network-metrics-daemon [8443] 4080000",
			"prometheus-user-workload -> observatorium-loki-compactor [3100] 208000",
		}},
		"loki-flow-records.json": {read: 50, partial: true, edges: []string{
			"node/ip-10-0-1-7.ec2.internal -> 10.0.1.140 [443] 42352",
			"openshift-monitoring/alertmanager-main -> openshift-dns/dns-default [53 5353] 3172",
			"openshift-monitoring/prometheus-k8s -> openshift-monitoring/telemeter-client [8443] 4093",
			"openshift-service-ca-operator/service-ca-operator -> default/kubernetes [443] 648",
		}},
	}
}

func goflow2Samples() map[string]sample {
	return map[string]sample{
		"ipfix-lan.masked.jsonl": {read: 129, partial: true, edges: []string{
			"192.168.88.30 -> 192.168.89.2 [53] 11277", "192.168.88.36 -> 192.168.89.2 [53] 2258", "192.168.88.5 -> 192.168.88.1 [161 8728] 270435",
		}},
		"netflow-v9.jsonl":  {read: 3, edges: []string{"internet -> 10.0.1.100 [53 443] 200000", "internet -> 10.0.1.200 [80] 200000"}},
		"sflow-readme.json": {read: 1, edges: []string{"fd01::2 -> fd01::1 [443] 150000"}},
	}
}

func zeekSamples() map[string]sample {
	activeFTP := sample{read: 5, edges: []string{
		"141.142.220.235 -> 199.233.217.249 [21 56666 56667] 7913", "199.233.217.249 -> 141.142.220.235 [33582 37835] 1291",
	}}
	return map[string]sample{
		"conn-ftp.log": activeFTP, "conn-time-last.log": activeFTP,
		"conn-ipv6-unset.log": {read: 34, partial: true, edges: []string{
			"141.142.220.235 -> 173.192.163.128 [80] 48", // logged backwards
			"141.142.220.118 -> 141.142.2.2 [53] 3181",
			"fe80::217:f2ff:fed7:cf65 -> ff02::fb [5353] 199",
		}},
		"conn.jsonl": {read: 2, edges: []string{"192.168.4.76 -> 192.168.4.1 [53] 315", "192.168.4.76 -> internet [80] 908"}},
	}
}
