package agent

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/svcmap/svcmap/internal/agent/deliver"
)

type metrics struct {
	registry                *prometheus.Registry
	interfaces, connections prometheus.Gauge
	uncounted               *prometheus.CounterVec
}

func newMetrics(spool *deliver.Spool) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("svcmap_agent_", registry))
	for outcome, count := range map[string]func(deliver.Stats) uint64{
		"sent":       func(s deliver.Stats) uint64 { return s.Sent },
		"spool_full": func(s deliver.Stats) uint64 { return s.Dropped },
		"refused":    func(s deliver.Stats) uint64 { return s.Refused },
	} {
		add.NewCounterFunc(prometheus.CounterOpts{Name: "records_total", Help: "Records by what became of them.", ConstLabels: prometheus.Labels{"outcome": outcome}},
			func() float64 { return float64(count(spool.Stats())) })
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "spool_bytes", Help: "Bytes that wait to be sent."}, func() float64 { return float64(spool.Stats().Bytes) })
	return &metrics{
		registry:    registry,
		interfaces:  add.NewGauge(prometheus.GaugeOpts{Name: "interfaces", Help: "Interfaces being watched."}),
		connections: add.NewGauge(prometheus.GaugeOpts{Name: "connections", Help: "Connections in the kernel's table."}),
		uncounted:   add.NewCounterVec(prometheus.CounterOpts{Name: "uncounted_packets_total", Help: "Packets seen and not summed."}, []string{"reason"}),
	}
}

// serve does nothing without an address.
func (m *metrics) serve(address string, logger *slog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	logger.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return func() { _ = server.Close() }, nil
}
