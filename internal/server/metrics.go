package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/svcmap/svcmap/internal/base/version"
	"github.com/svcmap/svcmap/internal/inventory/live"
)

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "svcmap_build_info", Help: "Always 1. The label gives this member's version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return registry
}

func measureEnrichment(registerer prometheus.Registerer, directory *live.Directory) {
	for i, status := range directory.Status() {
		with := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"source": status.Source}, registerer))
		with.NewCounterFunc(prometheus.CounterOpts{
			Name: "svcmap_enrichment_failures_total", Help: "Polls of a source of names and properties that failed.",
		}, func() float64 { return float64(directory.Status()[i].Failures) })
		with.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "svcmap_enrichment_last_success_timestamp_seconds", Help: "When a source was last known to match what is served; 0 if never.",
		}, func() float64 { return float64(max(directory.Status()[i].LastSuccess.Unix(), 0)) })
	}
}

// measureHTTP labels requests by the pattern of their route, so that no client can add series.
func measureHTTP(registerer prometheus.Registerer, next http.Handler) http.Handler {
	with := promauto.With(registerer)
	inFlight := with.NewGauge(prometheus.GaugeOpts{Name: "svcmap_http_requests_in_flight", Help: "Requests being answered."})
	requests := with.NewCounterVec(prometheus.CounterOpts{
		Name: "svcmap_http_requests_total", Help: "Answered requests. The route is empty for those that reached none.",
	}, []string{"route", "code"})
	seconds := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "svcmap_http_request_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.001, 2.5, 12),
	}, []string{"route"})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inFlight.Inc()
		defer inFlight.Dec()
		began := time.Now()
		watched := &watchedWriter{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(watched, r)
		requests.WithLabelValues(r.Pattern, strconv.Itoa(watched.status)).Inc()
		seconds.WithLabelValues(r.Pattern).Observe(time.Since(began).Seconds())
	})
}

type watchedWriter struct {
	http.ResponseWriter
	status int
}

func (w *watchedWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
