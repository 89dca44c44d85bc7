package actors

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics counts what crosses each boundary between stages.
type Metrics struct {
	Records      *prometheus.CounterVec
	Rows         *prometheus.CounterVec
	HeldBack     *prometheus.CounterVec
	PendingBytes prometheus.Gauge
	Phases       *prometheus.HistogramVec
	FailedRounds prometheus.Counter
	WriteBatches prometheus.Histogram
	Uncompacted  prometheus.Gauge
	Cooling      prometheus.Gauge
}

// Phase returns a function that ends the timing of a phase.
func (m *Metrics) Phase(name string) (end func()) {
	began := time.Now()
	return func() { m.Phases.WithLabelValues(name).Observe(time.Since(began).Seconds()) }
}

// NewMetrics registers the metrics. The registerer may be nil.
func NewMetrics(registerer prometheus.Registerer, progress *Progress, now func() time.Time) *Metrics {
	with := promauto.With(registerer)
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "svcmap_freshness_seconds", Help: "Age of the latest instant before which all acknowledged records are in the map.",
	}, func() float64 { return now().Sub(time.UnixMilli(progress.Last().AsOf)).Seconds() })
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "svcmap_waiting_windows", Help: "Shards of windows whose edges are out of date.",
	}, func() float64 { return float64(progress.Last().WaitingWindows) })
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "svcmap_segments_set_aside", Help: "Segments that lanes could not merge, counted once for each lane.",
	}, func() float64 { return float64(progress.Last().SetAside()) })
	return &Metrics{
		Uncompacted: with.NewGauge(prometheus.GaugeOpts{
			Name: "svcmap_uncompacted_periods",
			Help: "Six-hour periods of all layers that are not yet compacted, the current ones included.",
		}),
		Cooling: with.NewGauge(prometheus.GaugeOpts{
			Name: "svcmap_cooling_periods", Help: "Periods that are old enough for the cold tier, and not yet wholly in it.",
		}),
		Records: with.NewCounterVec(prometheus.CounterOpts{
			Name: "svcmap_records_total", Help: "Records in stored segments, as accepted or by the reason for skipping them.",
		}, []string{"feed", "outcome"}),
		Rows: with.NewCounterVec(prometheus.CounterOpts{
			Name: "svcmap_rows_total", Help: "Rows that left each stage. Records over the source's rows is the rollup ratio.",
		}, []string{"stage"}),
		HeldBack: with.NewCounterVec(prometheus.CounterOpts{
			Name: "svcmap_backpressure_seconds_total", Help: "Time that sources waited for credit, and persistence for the throttle.",
		}, []string{"stage"}),
		PendingBytes: with.NewGauge(prometheus.GaugeOpts{
			Name: "svcmap_pending_segment_bytes", Help: "Credit in use: this member's segments that are not yet merged.",
		}),
		Phases: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "svcmap_round_phase_seconds", Help: "Time of each phase of a round.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}, []string{"phase"}),
		FailedRounds: with.NewCounter(prometheus.CounterOpts{
			Name: "svcmap_failed_rounds_total", Help: "Rounds that failed and will be repeated.",
		}),
		WriteBatches: with.NewHistogram(prometheus.HistogramOpts{
			Name: "svcmap_write_batch_entries", Help: "Entries in each batch of a persistence actor.", Buckets: prometheus.ExponentialBuckets(1, 4, 8),
		}),
	}
}
