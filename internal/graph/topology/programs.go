package topology

import "strings"

// DNSPort is that of resolvers.
const DNSPort = 53

// WithoutNamespace returns what follows the last slash of an id.
func WithoutNamespace(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }

// IsMeshGateway reports whether a workload has a name that Istio gives to its gateways and waypoints.
func IsMeshGateway(id string) bool {
	name := WithoutNamespace(id)
	return strings.HasSuffix(name, "ingressgateway") || strings.HasSuffix(name, "egressgateway") || name == "istio-eastwestgateway" ||
		name == "waypoint" || strings.HasSuffix(name, "-waypoint")
}

// IsMonitor reports whether a node has the name of a program that collects telemetry. Names that an ordinary service
// might have, such as tempo or vector, are left out.
func IsMonitor(id string) bool {
	switch WithoutNamespace(id) {
	case "svcmap", "prometheus", "prometheus-server", "prometheus-k8s", "alertmanager", "prometheus-alertmanager", "vmagent",
		"otelcol", "otelcol-contrib", "otel-collector", "opentelemetry-collector", "grafana-agent", "telegraf",
		"jaeger-agent", "jaeger-collector", "datadog-agent", "fluent-bit", "fluentd", "promtail",
		"node_exporter", "node-exporter", "prometheus-node-exporter":
		return true
	}
	return false
}

// IsMonitoringPort reports whether a port is the usual one for taking telemetry, or for being scraped.
func IsMonitoringPort(port uint16) bool {
	switch port {
	case 4317, 4318, 9411, 14250, 14268, 6831, 8125, 8126: // OTLP, Zipkin, Jaeger, StatsD and Datadog
		return true
	case 9100, 9464, 8404, 15020, 15090, 4191: // the exporters of nodes, OpenTelemetry, HAProxy, Istio and Linkerd
		return true
	}
	return false
}

// IsUpkeepPort reports whether a proxy that has traffic on a port has it for itself, and passes nothing on.
func IsUpkeepPort(port uint16) bool { return port == DNSPort || IsMonitoringPort(port) }

// Monitoring reports whether the link carries telemetry or a scrape, which nothing depends on to do its work.
func (l *Link) Monitoring() bool {
	return IsMonitoringPort(l.Port) || IsMonitor(l.Caller.Name()) || IsMonitor(l.Callee.Name())
}
