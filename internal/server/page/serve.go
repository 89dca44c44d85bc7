package page

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// Path is where the page is served. It holds no data, so it needs no token.
const Path = "/"

// PageSettings is what a server tells its page.
type PageSettings struct { //nolint:revive // the name is also that of its OpenAPI schema
	Links []LinkTemplate `json:"links"`
}

type settingsAnswer struct{ Body PageSettings }

// Register adds the page and the route of its settings.
func Register(mux *http.ServeMux, api huma.API, links []LinkTemplate) {
	mux.Handle("GET "+Path+"{$}", handler(Embedded()))
	operation := huma.Operation{OperationID: "page", Method: http.MethodGet, Path: "/v1/page", Summary: "The web page's settings"}
	huma.Register(api, operation, func(context.Context, *struct{}) (*settingsAnswer, error) {
		return &settingsAnswer{PageSettings{Links: links}}, nil
	})
}

func handler(bundle *Bundle, missing error) http.HandlerFunc {
	if missing != nil {
		return func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, dist, "dist/placeholder.html") }
	}
	policy := bundle.policy("'self'")
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-cache")
		_ = bundle.write(w, policy, nil) // the browser has left
	}
}
