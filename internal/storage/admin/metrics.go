package admin

import "github.com/prometheus/client_golang/prometheus"

// collector reports the latest measurement, so that a scrape never waits for the store.
type collector struct {
	admin                          *Admin
	area, used, free, growth, full *prometheus.Desc
	refusing                       *prometheus.Desc
}

func newCollector(a *Admin) *collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("svcmap_store_"+name, help, labels, nil)
	}
	return &collector{
		admin:  a,
		area:   describe("size_bytes", "Estimated size, by layer and by resolution or other kind of content.", "layer", "area"),
		used:   describe("disk_used_bytes", "What an engine takes on its disk.", "engine"),
		free:   describe("disk_free_bytes", "What an engine may yet take, where that is known.", "engine"),
		growth: describe("disk_growth_bytes_per_day", "An engine's growth over the last week.", "engine"),
		full:   describe("disk_full_timestamp_seconds", "When the first disk will fill; absent if that is not known or not in sight."),

		refusing: describe("refusing_records", "1 while the store refuses new records for lack of room, and else 0."),
	}
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{c.area, c.used, c.free, c.growth, c.full, c.refusing} {
		out <- description
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	refusing := 0.0
	if c.admin.Room() != nil {
		refusing = 1
	}
	out <- prometheus.MustNewConstMetric(c.refusing, prometheus.GaugeValue, refusing)
	m := c.admin.latest.Load()
	if m == nil {
		return
	}
	gauge := func(description *prometheus.Desc, value *int64, labels ...string) {
		if value == nil {
			return
		}
		if metric, err := prometheus.NewConstMetric(description, prometheus.GaugeValue, float64(*value), labels...); err == nil {
			out <- metric
		}
	}
	for _, area := range m.Areas {
		gauge(c.area, &area.Bytes, area.Layer, area.Name)
	}
	for _, engine := range m.Engines {
		gauge(c.used, &engine.UsedBytes, engine.Engine)
		gauge(c.free, engine.FreeBytes, engine.Engine)
		gauge(c.growth, engine.BytesPerDay, engine.Engine)
	}
	if !m.DiskFullAt.IsZero() {
		gauge(c.full, new(m.DiskFullAt.Unix()))
	}
}
