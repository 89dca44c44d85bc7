package export

import (
	"io"
	"math"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// WriteMetrics writes the counters in Prometheus's text format, and a gauge for each certain edge of the map.
func (c *Counters) WriteMetrics(w io.Writer, recent *servicemap.Map) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(unchecked(append(slices.Concat(c.metrics(), presence(recent), doubts(recent)), c.start())))
	families, err := registry.Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}

// unchecked is a collector of metrics that are made already.
type unchecked []prometheus.Metric

func (unchecked) Describe(chan<- *prometheus.Desc) {}

func (u unchecked) Collect(out chan<- prometheus.Metric) {
	for _, metric := range u {
		out <- metric
	}
}

// describe adds a label by which the series can be told from Tempo's, and kept from being sent back.
func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("traces_service_graph_"+name, help, []string{"client", "server", "connection_type"}, prometheus.Labels{"origin": "svcmap"})
}

func (s series) labels() []string { return []string{s.client, s.server, s.connection} }

func (c *Counters) metrics() (all []prometheus.Metric) {
	requests := describe("request_total", "Requests from client to server.")
	failed := describe("request_failed_total", "Requests from client to server that failed.")
	latency := describe("request_server_seconds", "Time that requests took, as either end measured it.")
	for key, edge := range c.edges {
		all = append(all,
			prometheus.MustNewConstMetric(requests, prometheus.CounterValue, edge.total[atRequests], key.labels()...),
			prometheus.MustNewConstMetric(failed, prometheus.CounterValue, edge.total[atFailed], key.labels()...))
		if edge.highest[atSeconds]+edge.total[atSeconds] == 0 {
			continue
		}
		var count float64
		buckets := make(map[float64]uint64, len(bucketBounds))
		for i, n := range edge.total[atBuckets:] {
			count += n
			if i < len(bucketBounds) {
				buckets[bucketBounds[i]] = uint64(math.Round(count))
			}
		}
		all = append(all, prometheus.MustNewConstHistogram(latency, uint64(math.Round(count)), edge.total[atSeconds], buckets, key.labels()...))
	}
	return all
}

func (c *Counters) start() prometheus.Metric {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "svcmap_service_graph_counted_since_seconds",
		Help: "When this member last began to count requests. A rate over a range that holds this time is too low.",
	})
	gauge.Set(float64(c.since.Unix()))
	return gauge
}

func presence(m *servicemap.Map) (all []prometheus.Metric) {
	info := describe("connection_info", "1 for each edge that any layer saw in the last hour.")
	nodes := nodesByID(m.Nodes)
	written := map[series]bool{}
	queue := topology.Queue.String()
	for _, edge := range m.Edges {
		kind := nodes[edge.Target].Kind
		if key := seriesOf(edge.Source, edge.Target, kind, kind == queue || nodes[edge.Source].Kind == queue); !edge.Inferred && !written[key] {
			written[key] = true
			all = append(all, prometheus.MustNewConstMetric(info, prometheus.GaugeValue, 1, key.labels()...))
		}
	}
	return all
}

// doubts has a gauge for each edge whose count of requests may be off.
func doubts(m *servicemap.Map) (all []prometheus.Metric) {
	gauge := prometheus.NewDesc("svcmap_service_graph_uncertain_requests",
		"How far the requests of the last hour may be off, where the input cannot decide.", []string{"client", "server"}, nil)
	byPair := map[[2]string]float64{}
	for _, edge := range m.Edges {
		if uncertain := edge.Calls().Doubt(); uncertain > 0 {
			byPair[[2]string{validText(edge.Source), validText(edge.Target)}] += float64(uncertain)
		}
	}
	for pair, uncertain := range byPair {
		all = append(all, prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, uncertain, pair[:]...))
	}
	return all
}
