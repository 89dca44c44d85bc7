package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/server/page"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

const (
	metricsPath = "/metrics"
	healthPath  = "/healthz"
	readyPath   = "/readyz"
	// probeTimeout is how long the store may take to answer a check of readiness.
	probeTimeout = 2 * time.Second
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("svcmap", "1")
	// No page that loads scripts from elsewhere, and no $schema in answers, which must equal the CLI's.
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}, {}}
	routes := humago.New(mux, config)
	routes.UseMiddleware(s.endStreams)
	api.Register(routes, query.New(s.pipeline.Env), api.Limits{MaxRead: s.config.MaxQueryRead})
	s.operator.Register(routes)
	s.watches.Register(routes)
	s.admin.Register(routes)
	httpfeed.Register(mux, routes.OpenAPI(), s.receiver)
	s.registerOTLP(mux)
	links, _ := page.ParseLinks(s.config.Links) // Validate has refused bad ones
	page.Register(mux, routes, links)
	mux.Handle("GET "+metricsPath, promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{}))
	registerProfiles(mux)
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET "+readyPath, s.ready)
	return refuseUnknownParameters(mux, routes.OpenAPI())
}

// endStreams ends streams of events when the server drains, since they never finish by themselves.
func (s *Server) endStreams(request huma.Context, next func(huma.Context)) {
	if ok := request.Operation().Responses["200"]; ok != nil && ok.Content["text/event-stream"] != nil {
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		defer context.AfterFunc(s.draining, cancel)()
		request = huma.WithContext(request, ctx)
	}
	next(request)
}

// ready gives no detail of a failure, because it needs no token.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	switch _, err := layout.Ledger().Get(ctx, s.store); {
	case s.draining.Err() != nil:
		httpfeed.Refuse(w, http.StatusServiceUnavailable, "draining")
	case !s.pipeline.Env.Member.Ready():
		httpfeed.Refuse(w, http.StatusServiceUnavailable, "not a member of the cluster")
	case err != nil:
		httpfeed.Refuse(w, http.StatusServiceUnavailable, "the store does not answer")
	case s.admin.Room() != nil:
		// All members share the store, so a balancer that took them out would only stop the queries too.
		fmt.Fprintln(w, "ok for queries; the store refuses new records")
	default:
		fmt.Fprintln(w, "ok")
	}
}
