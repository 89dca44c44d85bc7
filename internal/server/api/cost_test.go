package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const churnWindows, churnEach = 500, 25

// churning has new callers in each window. Its nodes times its windows are over six million.
func churning(t *testing.T, limits api.Limits) *server {
	s := serve(t, inventory, limits)
	var log strings.Builder
	for n := range churnWindows * churnEach {
		log.WriteString(call(-5*(n/churnEach), fmt.Sprintf("10.1.%d.%d", n/250, 1+n%250), db, 1))
	}
	s.ingest("files", log.String())
	return s
}

func TestNodesThatComeAndGoCostOnlyWhatTheyStored(t *testing.T) {
	top := get[servicemap.Map](churning(t, api.Limits{}), "/v1/top-edges?from=-8d")
	assert.Equal(t, churnWindows*churnEach, top.Total.Edges)
}

func TestAQueryStopsReadingAtItsLimit(t *testing.T) {
	s := churning(t, api.Limits{MaxRead: 1 << 10})
	s.forget()
	var scans atomic.Int64
	s.store.fault.Store(new(func([]byte) error {
		scans.Add(1)
		return nil
	}))
	status, body := s.request("/v1/top-edges?from=-8d")
	assert.Equal(t, http.StatusUnprocessableEntity, status, body)
	assert.Less(t, int(scans.Load()), churnWindows*churnEach/10)
}

func TestARefusalDoesNotDependOnTheLayerOrOnWhatIsCached(t *testing.T) {
	s := serve(t, inventory, api.Limits{MaxRead: 10 << 10})
	var log strings.Builder
	var traced []requests
	for n := range 400 {
		log.WriteString(call(-5*n, web, db, 1))
		traced = append(traced, requests{at: -5 * n, caller: "web", callee: "db", n: 1})
	}
	s.ingest("files", log.String())
	s.trace(traced...)
	for _, route := range []string{
		"graph?", "services/db/callers?", "services/db/blast-radius?", "services/db?", "services/db/traffic?",
		"history?source=web&target=db&", "reports/cost?", "reports/unused?", "services/db/shares?",
	} {
		for _, layer := range []string{"network", "trace"} {
			path := "/v1/" + route + "layers=" + layer + "&from="
			// A day is read window by window, and more as one sum or in steps.
			for _, from := range []string{"-1d", "-3d", "-3d", "-1d", "-1d"} {
				status, body := s.request(path + from)
				assert.Equal(t, http.StatusUnprocessableEntity, status, path+from)
				assert.Contains(t, body, "--max-query-read")
			}
			if route != "reports/unused?" { // it also reads all earlier time, for the last day of use
				status, body := s.request(path + "-70m")
				assert.Equal(t, http.StatusOK, status, body)
			}
		}
	}
}
