package kafka

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// register shows the Status as metrics. The registerer may be nil.
func (s *state) register(registerer prometheus.Registerer) {
	with := promauto.With(registerer)
	labels := prometheus.Labels{"region": s.shown.Region, "topic": s.shown.Topic}
	gauge := func(name, help string, value func(Status) float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return value(s.status()) })
	}
	counter := func(name, help string, value func(Status) uint64) {
		with.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value(s.status())) })
	}
	gauge("svcmap_kafka_connected", "1 while the brokers answer.",
		func(s Status) float64 { return oneIf(s.Connected) })
	gauge("svcmap_kafka_partitions", "Partitions that this member reads.",
		func(s Status) float64 { return float64(len(s.Partitions)) })
	gauge("svcmap_kafka_lag_messages", "Offsets past the stored positions, in this member's partitions.",
		func(s Status) float64 { return float64(s.Lag) })
	gauge("svcmap_kafka_paused", "1 while reading waits for credit or for the store.",
		func(s Status) float64 { return oneIf(s.Paused) })
	counter("svcmap_kafka_messages_total", "Messages read and stored, bad ones included.",
		func(s Status) uint64 { return s.Messages })
	counter("svcmap_kafka_bad_messages_total", "Messages that could not be read in full.",
		func(s Status) uint64 { return s.BadMessages })
	counter("svcmap_kafka_lost_offsets_total", "Offsets that Kafka deleted before they were read.",
		func(s Status) uint64 { return s.LostOffsets })
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
