package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/base/cleartext"
	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/server/page"
)

// Tokens are the bearer tokens. With none, anyone who can connect may do anything. Admin may always do everything.
type Tokens struct{ Read, Ingest, Admin string }

func (t Tokens) validate(required bool) error {
	all := []string{t.Read, t.Ingest, t.Admin}
	if required && slices.Contains(all, "") {
		return errors.New("--listen is not on loopback, so --read-token, --ingest-token and --admin-token are required")
	}
	for i, token := range all {
		if token != "" && slices.Contains(all[:i], token) {
			return errors.New("--read-token, --ingest-token and --admin-token must differ from each other")
		}
	}
	return nil
}

// guard decides who may make a request.
type guard struct {
	tokens Tokens
	// hosts is checked only on loopback. Elsewhere there are tokens, which a page that has rebound its name lacks.
	checkHost bool
	hosts     []string
}

func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Frame-Options", "DENY")
		status, reason := g.judge(r)
		if status == http.StatusOK {
			next.ServeHTTP(w, r)
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		httpfeed.Refuse(w, status, reason)
	})
}

func (g guard) judge(r *http.Request) (status int, reason string) {
	switch {
	case g.checkHost && !cleartext.IsLoopback(r.Host) && !cleartext.HasHost(g.hosts, r.Host):
		return http.StatusForbidden, fmt.Sprintf("the server does not answer to the name %q; see --allow-host", r.Host)
	case fromAnotherOrigin(r):
		return http.StatusForbidden, "requests from pages of other origins are refused"
	case g.tokens == Tokens{} || r.URL.Path == healthPath || r.URL.Path == readyPath || r.URL.Path == page.Path && r.Method == http.MethodGet:
		return http.StatusOK, ""
	}
	role, wanted := g.needs(r)
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given = strings.TrimSpace(given)
	if !strings.EqualFold(scheme, "Bearer") {
		given = ""
	}
	switch {
	case matches(given, wanted) || matches(given, g.tokens.Admin):
		return http.StatusOK, ""
	case matches(given, g.tokens.Read) || matches(given, g.tokens.Ingest):
		return http.StatusForbidden, "this needs the " + role + " token"
	}
	return http.StatusUnauthorized, "this needs the " + role + " token, as --token or `Authorization: Bearer TOKEN`"
}

// needs makes any route that is added later, and changes something, an administrator's.
func (g guard) needs(r *http.Request) (role, token string) {
	switch {
	case strings.HasPrefix(r.URL.Path, profilesPath):
		return "admin", g.tokens.Admin
	case r.URL.Path == httpfeed.Path || strings.HasPrefix(r.URL.Path, httpfeed.Path+"/") || slices.Contains(telemetryPaths(), r.URL.Path):
		return "ingest", g.tokens.Ingest
	case r.Method == http.MethodPost && r.URL.Path == api.MarkersPath:
		return "ingest", g.tokens.Ingest
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		return "read", g.tokens.Read
	}
	return "admin", g.tokens.Admin
}

// matches compares hashes, so that its time shows neither the token nor its length.
func matches(given, token string) bool {
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && token != ""
}

// fromAnotherOrigin goes by the headers that browsers set and pages cannot. It lets a person follow a link to the front page.
func fromAnotherOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if parsed, err := url.Parse(origin); err != nil || !strings.EqualFold(parsed.Host, r.Host) {
			return true
		}
	}
	site := r.Header.Get("Sec-Fetch-Site")
	link := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return site != "" && site != "same-origin" && site != "none" && !link
}
