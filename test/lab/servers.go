//go:build linux

package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	machines "github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/harness"
)

// View is one of the lab's servers, by what it is sent. The value is its port.
type View int

// The views.
const (
	Everything View = 7071 + iota
	SpansAndMetrics
	SpansAlone
)

// inventory has no address.
const inventory = `service,owner,tier
frontend,web,1
cart,web,1
checkout,orders,1
payments,money,1
fraud,money,2
stock,orders,2
report,finance,3
postgresql,dba,1
redis-server,dba,2
`

func (v View) url() string { return fmt.Sprint("http://127.0.0.1:", int(v)) }

// svcmap returns a command that runs for as long as the lab does, with no settings but its flags.
func (l *Lab) svcmap(args ...string) *exec.Cmd {
	cmd := exec.Command(harness.Binary(l.t), args...)
	cmd.Env = []string{}
	return cmd
}

func (l *Lab) startServers() {
	ops := l.hosts["ops"]
	l.toOps = ops.HTTP().Transport
	owners := harness.File(l.t, "owners.csv", inventory)
	for _, view := range []View{Everything, SpansAndMetrics, SpansAlone} {
		args := []string{"serve", "--listen", strings.TrimPrefix(view.url(), "http://"), "--data", l.t.TempDir(), "--inventory", owners}
		if view == Everything {
			args = append(args, "--receiver", "default=http://127.0.0.1:9093/api/v2/alerts")
		}
		ops.Start(l.svcmap(args...)).Await("serving")
	}
	l.serve(ops.Listen(":4318"), http.HandlerFunc(l.distribute))
}

// distribute stands where a Collector would. It gives a request to each server whose view has it.
func (l *Lab) distribute(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // its sender was killed
	}
	others := map[string][]View{
		"/v1/traces": {SpansAndMetrics, SpansAlone}, "/v1/metrics": {SpansAndMetrics}, "/api/v1/write": {SpansAndMetrics},
	}[r.URL.Path]
	for _, view := range append(others, Everything) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		if view == Everything {
			l.Proxy(view).ServeHTTP(w, r)
		} else {
			l.Proxy(view).ServeHTTP(httptest.NewRecorder(), r)
		}
	}
}

// Proxy leads to a server from outside the lab.
func (l *Lab) Proxy(view View) http.Handler {
	target, _ := url.Parse(view.url())  // it is sound
	quiet := log.New(io.Discard, "", 0) // the sender gets the error
	return &httputil.ReverseProxy{Transport: l.toOps, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Origin")
	}}
}

// Ask runs a command against a server.
func (l *Lab) Ask(view View, args ...string) harness.Result {
	cmd := harness.Command(l.t, append(args, "--server="+view.url())...)
	return machines.Must(l.hosts["ops"], func() (harness.Result, error) { return harness.Finish(l.t, cmd), nil })
}

// Alertmanager is no server of svcmap, but Get reaches it in the same way.
const Alertmanager View = 9093

// Get returns the JSON of a route.
func (l *Lab) Get(t require.TestingT, view View, path string, into any) {
	response, err := (&http.Client{Transport: l.toOps}).Get(view.url() + path)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode, path)
	require.NoError(t, json.NewDecoder(response.Body).Decode(into))
}

// Owner returns the one that the inventory gives a service, if any.
func Owner(service string) string {
	for line := range strings.Lines(inventory) {
		if cells := strings.Split(line, ","); cells[0] == service {
			return cells[1]
		}
	}
	return ""
}
