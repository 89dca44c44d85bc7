package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func statusFor(g guard, request string, headers ...string) int {
	method, target, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, target, nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	status, _ := g.judge(r)
	return status
}

func TestPagesOfOtherOriginsAreKeptOut(t *testing.T) {
	g := guard{checkHost: true, hosts: []string{"Map.example"}}
	for want, requests := range map[int][][]string{
		http.StatusOK: {
			{"GET http://localhost:1/v1/graph"},
			{"GET http://[::1]:1/v1/graph", "Sec-Fetch-Site: none"},
			{"POST http://127.0.0.1:1/v1/ingest", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: same-origin"},
			{"POST http://map.example/v1/ingest", "Origin: https://map.example"},
			{"GET http://localhost:1/", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"},
		},
		http.StatusForbidden: {
			{"GET http://rebound.example:1/v1/graph", "Sec-Fetch-Site: same-origin"},
			{"GET http://localhost.example/v1/graph"},
			{"POST http://localhost:1/v1/ingest", "Origin: http://localhost:2"},
			{"POST http://localhost:1/v1/ingest", "Origin: null"},
			{"GET http://localhost:1/v1/graph", "Sec-Fetch-Site: same-site"},
			{"GET http://localhost:1/", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: iframe"},
		},
	} {
		for _, r := range requests {
			assert.Equal(t, want, statusFor(g, r[0], r[1:]...), r)
		}
	}
}

func TestEachTokenHasItsRoutes(t *testing.T) {
	g := guard{tokens: Tokens{Read: "r", Ingest: "i", Admin: "a"}}
	for request, want := range map[string][5]int{
		"GET /readyz":              {200, 200, 200, 200, 200},
		"GET /metrics":             {401, 401, 200, 403, 200},
		"GET /v1/graph":            {401, 401, 200, 403, 200},
		"POST /v1/ingest":          {401, 401, 403, 200, 200},
		"GET /v1/ingest/pieces/ab": {401, 401, 403, 200, 200},
		"GET /debug/pprof/heap":    {401, 401, 403, 403, 200},
		"POST /v1/cluster/drain":   {401, 401, 403, 403, 200},
	} {
		for i, token := range []string{"", "x", "r", "i", "a"} {
			assert.Equal(t, want[i], statusFor(g, request, "Authorization: Bearer "+token), "%s with %q", request, token)
		}
	}
	assert.Equal(t, http.StatusUnauthorized, statusFor(guard{tokens: Tokens{Admin: "a"}}, "GET /v1/graph", "Authorization: Bearer "))
}

func TestOtherAddressesNeedThreeTokens(t *testing.T) {
	for _, listen := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "map.example:0"} {
		config := Config{Listen: listen, DataDir: "data", BehindTLSProxy: true, Tokens: Tokens{Read: "r", Admin: "a"}}
		assert.ErrorContains(t, config.Validate(), "are required", listen)
		config.Tokens.Ingest = "i"
		assert.NoError(t, config.Validate(), listen)
	}
}
