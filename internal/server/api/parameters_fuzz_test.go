package api_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/api"
)

// No parameter, and no edit of a real page token, is the server's fault.
func FuzzParameters(f *testing.F) {
	routes := strings.Fields(`graph top-edges top-services denied tier-inversions cycles coverage diff services/db services/db/callers services/db/blast-radius
		services/web/unhealthy services/web/traffic paths history explain search properties reports/unused reports/cost`)
	for i, route := range routes {
		f.Add(uint8(i), "from=-2h&to=now&limit=1", `{"Span":{"From":9,"To":3},"Before":{"From":4294967295},"At":-1}`)
		f.Add(uint8(i), map[string]string{
			"graph": "group_by=owner&expand=a&filter=tier!=1&hide=kind=database&order=bytes&hops=true&layers=network&at=-5m",
			"diff":  "before_from=-1d&factor=2&fail_on=added,error-rate=5%25&min_requests=1", "search": "q=car", "services/db/callers": "depth=0",
			"paths": "source=web&target=db&depth=3", "history": "source=web&target=pay", "explain": "source=web&target=pay",
			"reports/cost": "cross_zone_price=0.01&nat_price=1e3", "services/web/unhealthy": "min_error_rate=0.5",
		}[route], "")
	}
	s := serve(f, inventory, api.Limits{})
	s.ingest("files", call(0, web, cart, 100)+call(30, cart, db, 10)+call(30, db, cart, 1)+call(0, web, lb, 70)+call(0, lb, payA, 70))
	f.Fuzz(func(t *testing.T, route uint8, query, edit string) {
		s.t = t
		parameters, _ := url.ParseQuery(query)
		ask := func() (next string) {
			status, body := s.request("/v1/" + routes[int(route)%len(routes)] + "?" + parameters.Encode())
			require.Less(t, status, http.StatusInternalServerError, body)
			var page map[string]any
			require.NoError(t, json.Unmarshal([]byte(body), &page), body)
			next, _ = page["next_page_token"].(string)
			return next
		}
		if token, _ := base64.RawURLEncoding.DecodeString(ask()); len(token) > 0 && edit != "" {
			// Of a repeated key, the last counts.
			parameters.Set("page_token", base64.RawURLEncoding.EncodeToString([]byte(string(token[:len(token)-1])+","+edit[1:])))
			ask()
		}
	})
}
