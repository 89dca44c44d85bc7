package cluster

import "github.com/prometheus/client_golang/prometheus"

// collector reads Stats when it is scraped, so that messages pay nothing for metrics.
type collector struct {
	member  *Member
	members *prometheus.Desc
	byKind  []kindMetric
}

type kindMetric struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
	read      func(KindStats) float64
}

func newCollector(m *Member) *collector {
	c := &collector{
		member:  m,
		members: prometheus.NewDesc("svcmap_cluster_members", "Members in this member's view.", nil, nil),
	}
	add := func(valueType prometheus.ValueType, name, help string, read func(KindStats) float64) {
		desc := prometheus.NewDesc("svcmap_actor_"+name, help, []string{"kind"}, nil)
		c.byKind = append(c.byKind, kindMetric{desc, valueType, read})
	}
	add(prometheus.GaugeValue, "activations", "Live activations.",
		func(s KindStats) float64 { return float64(s.Activations) })
	add(prometheus.GaugeValue, "mailbox_depth", "Messages waiting in mailboxes.",
		func(s KindStats) float64 { return float64(s.MailboxDepth) })
	add(prometheus.GaugeValue, "held_senders", "Messages waiting for room in a mailbox.",
		func(s KindStats) float64 { return float64(s.HeldSenders) })
	add(prometheus.GaugeValue, "weight_bytes", "Estimated memory held by activations.",
		func(s KindStats) float64 { return float64(s.Weight) })
	add(prometheus.CounterValue, "messages_total", "Messages handled.",
		func(s KindStats) float64 { return float64(s.Handled) })
	add(prometheus.CounterValue, "busy_seconds_total", "Time spent handling messages.",
		func(s KindStats) float64 { return s.BusySeconds })
	add(prometheus.CounterValue, "held_back_seconds_total", "Time that messages waited for room in a mailbox.",
		func(s KindStats) float64 { return s.HeldBackSeconds })
	return c
}

func (c *collector) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, descs) }

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(c.members, prometheus.GaugeValue, float64(len(c.member.View().Members)))
	for _, stats := range c.member.Stats() {
		for _, metric := range c.byKind {
			metrics <- prometheus.MustNewConstMetric(metric.desc, metric.valueType, metric.read(stats), stats.Kind)
		}
	}
}
