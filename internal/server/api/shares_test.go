package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const migrating = `address,service,owner,role
10.0.0.1,web,shop,
10.0.0.2,old,,
10.0.0.3,batch,data,
10.0.0.4,prom,,monitoring
10.0.0.5,new,,
`

func sharesTable(t *testing.T, shares *servicemap.CallerShares) string {
	var table strings.Builder
	require.NoError(t, render.Shares(&table, shares))
	return table.String()
}

func TestSharesShowWhoHasLeftAndWhoStillCalls(t *testing.T) {
	const old, batch, monitor, successor = "10.0.0.2", "10.0.0.3", "10.0.0.4", "10.0.0.5"
	s := serve(t, migrating, api.Limits{})
	s.ingest("files", call(-59*daily, web, old, 900)+call(-59*daily, batch, old, 100)+call(-30*daily, web, old, 300)+call(-30*daily, batch, old, 100)+
		call(0, web, successor, 900)+call(-daily, batch, old, 75)+call(0, monitor, old, 25)+call(0, old, old, 1000))

	shares := get[servicemap.CallerShares](s, "/v1/services/old/shares?from=-90d&steps=3")
	assert.Equal(t, `2 of 3 callers still called old since 2025-12-12T00:00:00Z.
Shares of its bytes, in steps that start at these times (UTC):

CALLER  OWNER  2025-11-03  2025-11-22  2025-12-12
batch   data          10%         25%         75%
prom                    -           -         25%
web     shop          90%         75%           -
(all)              1.0 kB       400 B       100 B
`, sharesTable(t, shares))

	first := get[servicemap.CallerShares](s, "/v1/services/old/shares?from=-90d&steps=3&limit=1")
	first.Extend(get[servicemap.CallerShares](s, "/v1/services/old/shares?from=-90d&steps=3&page_token="+first.NextPageToken))
	assert.Equal(t, shares.Callers, first.Callers)

	unprobed := get[servicemap.CallerShares](s, "/v1/services/old/shares?from=-90d&hide=role=monitoring")
	assert.Equal(t, []int{1, 2}, []int{unprobed.Remaining, unprobed.Total})
	assert.Contains(t, sharesTable(t, get[servicemap.CallerShares](s, "/v1/services/web/shares")), "Nothing called web")
	assert.Empty(t, get[servicemap.CallerShares](s, "/v1/services/old/shares?from=-20d&to=-10d").Steps)

	for steps := 1; steps <= 100; steps += 11 {
		var sum uint64
		cut := get[servicemap.CallerShares](s, fmt.Sprint("/v1/services/old/shares?from=-90d&steps=", steps)).Steps
		for _, step := range cut {
			sum += step.Amount
		}
		assert.EqualValues(t, 1500, sum, steps)
		assert.LessOrEqual(t, len(cut), steps)
	}
	status, _ := s.request("/v1/services/old/shares?steps=-1")
	assert.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, status)
}

func TestSharesAreOfRequestsOnlyIfEveryCallerHasSome(t *testing.T) {
	s := serve(t, migrating, api.Limits{})
	s.trace(requests{0, "web", "old", "/", 3, 0, time.Millisecond}, requests{0, "batch", "old", "/", 1, 0, time.Millisecond})
	shares := get[servicemap.CallerShares](s, "/v1/services/old/shares")
	assert.Equal(t, servicemap.OfRequests, shares.Measure)
	assert.Equal(t, []servicemap.Share{{Called: true, Amount: 3, Share: 0.75}}, shares.Callers[0].Shares)

	s.ingest("files", call(0, "10.0.0.4", "10.0.0.2", 10))
	shares = get[servicemap.CallerShares](s, "/v1/services/old/shares")
	assert.Equal(t, servicemap.OfBytes, shares.Measure)
	assert.Equal(t, 3, shares.Remaining)
	assert.Regexp(t, `web +shop +called`, sharesTable(t, shares))
}
