package api_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func serveRanked(t *testing.T) *server {
	const ms = time.Millisecond
	s := serve(t, "address,service,owner,tier\n"+web+",web,shop,1\n"+payA+",pay,money,1\n"+db+",db,money,2\n"+mail+",mail,growth,2\n", api.Limits{})
	s.trace(requests{1, "web", "pay", "/", 100, 10, 20 * ms}, requests{1, "web", "mail", "/", 4, 2, 5 * ms},
		requests{1, "pay", "db", "/", 150, 0, ms}, requests{1, "mail", "db", "/", 50, 1, 900 * ms})
	s.ingest("files", call(1, web, payA, 700)+call(1, payA, db, 100)+call(1, mail, db, 200))
	return s
}

func TestTopOrdersEdges(t *testing.T) {
	s := serveRanked(t)
	for order, want := range map[string]string{"": "web>pay", "errors": "web>pay", "error-rate": "web>mail", "latency": "mail>db", "requests": "pay>db"} {
		first := get[servicemap.Map](s, "/v1/top-edges?order="+order).Edges[0]
		assert.Equal(t, want, first.Source+">"+first.Target, order)
	}
	status, _ := s.request("/v1/top-edges?order=callers")
	assert.Equal(t, http.StatusUnprocessableEntity, status)
}

func TestTopServicesAreSortedAndPaged(t *testing.T) {
	s := serveRanked(t)
	for order, want := range map[string][]string{
		"callers": {"db", "mail", "pay", "web"}, "errors": {"pay", "mail", "db", "web"}, "error-rate": {"mail", "pay", "db", "web"},
		"latency": {"db", "pay", "mail", "web"}, "bytes": {"pay", "db", "mail", "web"}, "name": {"db", "mail", "pay", "web"},
	} {
		var ids []string
		for token, more := "", true; more; more = token != "" {
			page := get[servicemap.ServiceRanking](s, "/v1/top-services?limit=1&order="+order+"&page_token="+token)
			require.Equal(t, 4, page.Total)
			ids = append(ids, page.Services[0].ID)
			token = page.NextPageToken
		}
		assert.Equal(t, want, ids, order)
	}
	db := get[servicemap.ServiceRanking](s, "/v1/top-services").Services[0]
	assert.Equal(t, 2, db.Callers)
	assert.Equal(t, servicemap.Values{"money"}, db.Properties["owner"])
	assert.Equal(t, []uint64{200, 1, 300}, []uint64{db.Trace.Requests, db.Trace.Errors, db.Network.Bytes})
	assert.InDelta(t, 0.005, db.ErrorRate, 1e-9)
	assert.InEpsilon(t, 1, db.Trace.Latency.P50, 0.07, "the quantiles are of all the calls together")
	assert.InEpsilon(t, 900, db.Trace.Latency.P90, 0.07)
}

func TestTopServicesAreFilteredAndGrouped(t *testing.T) {
	s := serveRanked(t)
	rows := func(parameters string) (spelled []string) {
		for _, row := range get[servicemap.ServiceRanking](s, "/v1/top-services?order=name&"+parameters).Services {
			requests, _ := row.Calls().Busiest()
			spelled = append(spelled, fmt.Sprint(row.ID, " ", row.Callers, " ", requests))
		}
		return spelled
	}
	assert.Equal(t, []string{"pay 1 100", "web 0 0"}, rows("filter=tier=1"))
	assert.Equal(t, []string{"money 1 100", "shop 0 0"}, rows("filter=tier=1&group_by=owner"), "db is money's too, in another tier")
	assert.Equal(t, []string{"db 1 150", "pay 1 100", "web 0 0"}, rows("hide=id=mail"))
	assert.Contains(t, rows("group_by=owner"), "money 2 300", "a group is no caller of itself")
	assert.Empty(t, rows("filter=tier=9"))

	s.traceFailures(failures{caller: "web", callee: "pay", fatal: 3, survived: 4})
	assert.Equal(t, []string{"web 0 7"}, rows("filter=id=web"), "an entry service has the requests that it reports")
	assert.InEpsilon(t, 1, get[servicemap.ServiceRanking](s, "/v1/top-services?filter=id=web").Services[0].Trace.Latency.P50, 0.07)
}
