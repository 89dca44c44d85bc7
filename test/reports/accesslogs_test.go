package reports_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	hosts = "address,service\n10.0.0.1,web\n10.0.0.2,job\n10.0.1.1,cart\n10.0.1.2,stock\n127.0.0.1:9001,local\n198.51.100.9,partner\n"

	albLine     = `http 2026-01-01T10:00:01.186641Z app/lb/50dc6c 10.0.0.1:2817 10.0.1.1:80 0.000 0.250 0.000 200 200 34 366 "GET http://a:80/ HTTP/1.1" "c"`
	nlbLine     = `tls 2.0 2026-01-01T10:00:01 net/lb/c6e77e 5e1f 10.0.0.1:51341 10.0.1.1:443 5 2 98 246 - arn - ECDHE tlsv12 - a.example`
	envoyLine   = `[2026-01-01T10:00:01.310Z] "GET /a HTTP/2" 200 - 154 0 250 240 "10.0.0.1" "c" "id" "cart" "10.0.1.1:80"`
	nginxLine   = `10.0.0.1 - - [01/Jan/2026:10:00:01 +0000] "GET /a HTTP/1.1" 200 9 "-" "c"`
	haproxyLine = `10.0.0.1:33317 [01/Jan/2026:10:00:01.655] in cart/one 0/0/1/249/250 200 2750 - - ---- 1/1/1/1/0 0/0 "GET /a HTTP/1.1"`
	istioLine   = `[2026-01-01T10:00:01.310Z] "GET /a HTTP/1.1" 200 - via_upstream - "-" 0 9 250 240 "-" "c" "id" "cart" "10.0.1.1:80" ` +
		`outbound|80||cart.shop.svc.cluster.local 10.0.0.1:4000 10.96.0.5:80 10.0.0.1:4001 - default`
	envoyObject = `{"start_time":"2026-01-01T10:00:01.310Z","protocol":"HTTP/1.1","response_code":200,"response_flags":"-","duration":250,` +
		`"upstream_host":"10.0.1.1:80","downstream_remote_address":"10.0.0.1:4001"}`
	nginxObject = `{"time":"2026-01-01T10:00:01+00:00","remote_addr":"10.0.0.1","status":"200","upstream_addr":"10.0.1.1:80","request_time":0.25}`
)

func with(line string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(line)
}

// briefCalls gives each edge of metrics as "caller > callee requests/errors", and then whatever else it counts.
func briefCalls(m *servicemap.Map) string {
	var edges []string
	for _, e := range m.Edges {
		if e.IPC == nil {
			edges = append(edges, e.Source+" > "+e.Target)
			continue
		}
		text := fmt.Sprintf("%s > %s %d/%d", e.Source, e.Target, e.IPC.Requests, e.IPC.Errors)
		for name, n := range map[string]uint64{"connections": e.IPC.Connections, "refused": e.IPC.Refused, "timed out": e.IPC.TimedOut} {
			if n > 0 {
				text += fmt.Sprintf(" %d %s", n, name)
			}
		}
		edges = append(edges, text)
	}
	return strings.Join(edges, ", ")
}

func mapOf(t *testing.T, inventory string, inputs ...string) *servicemap.Map {
	args := []string{"map", "--format=json", "--inventory", harness.File(t, "hosts.csv", inventory)}
	for _, input := range inputs {
		args = append(args, harness.File(t, "input", input))
	}
	result := harness.Run(t, args...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Map(t)
}

func TestEachAccessLogGivesTheTimeTheEndsAndTheLatency(t *testing.T) {
	for name, line := range map[string]string{
		"ALB": albLine, "Envoy": envoyLine, "Envoy as JSON": envoyObject, "nginx as JSON": nginxObject, "HAProxy": haproxyLine,
		"ingress-nginx":           nginxLine + ` 80 0.251 [shop-cart-80] [] 10.0.1.1:80 9 0.250 200 4f1c`,
		"nginx with labels":       nginxLine + ` "-" rt=0.9 ua="10.0.1.1:80" urt="0.250"`,
		"nginx in another zone":   with(nginxLine, "10:00:01 +0000", "12:00:01 +0200") + ` upstream=10.0.1.1:80 request_time=0.250`,
		"a container's prefix":    "2026-01-01T10:00:02.1Z stdout F " + envoyLine,
		"HAProxy through syslog":  "Jan  1 10:00:01 lb haproxy[14389]: " + haproxyLine,
		"syslog with a zone":      "2026-01-01T05:00:01.9-05:00 lb haproxy[14389]: " + with(haproxyLine, "2026:10", "2026:05"),
		"after the proxy's start": "[NOTICE]   (1) : Loading success.\n\n" + haproxyLine + "\r\n",
		"quotes in an agent":      with(envoyLine, `"c"`, `"a "b"c d"`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mapOf(t, hosts, line)
			require.Equal(t, "web > cart 1/0", briefCalls(m))
			assert.InEpsilon(t, 250, m.Edges[0].IPC.Latency.P50, 0.1)
			assert.Equal(t, start, m.From)
		})
	}
}

func TestWhatALineOfAnAccessLogMeans(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"equal lines add up":          {albLine + "\n" + albLine + "\n" + albLine, "web > cart 3/0"},
		"a public client":             {with(albLine, "10.0.0.1:", "198.51.100.7:"), "internet > cart 1/0"},
		"a client of IPv6":            {with(albLine, "10.0.0.1:", "fd00::1:"), "fd00::1 > cart 1/0"},
		"a 404 is no failure":         {with(albLine, "200 200", "404 404"), "web > cart 1/0"},
		"a target's 500":              {with(albLine, "200 200", "500 500"), "web > cart 1/1"},
		"a target that hung up":       {with(albLine, "0.250 0.000 200 200", "-1 -1 502 -"), "web > cart 1/1 1 refused"},
		"a target that was slow":      {with(albLine, "0.250 0.000 200 200", "-1 -1 504 -"), "web > cart 1/1 1 timed out"},
		"a redirect by the ALB":       {with(albLine, "10.0.1.1:80", "-"), ""},
		"an NLB":                      {nlbLine, "web > cart 0/0 1 connections"},
		"Envoy could not connect":     {with(envoyLine, "200 -", "503 UF,URX"), "web > cart 1/1 1 refused"},
		"a forged header":             {with(envoyLine, `"10.0.0.1"`, `"10.0.0.2, 10.0.0.1"`), "web > cart 1/0"},
		"Envoy with no client":        {with(envoyLine, `"10.0.0.1"`, `"-"`), "envoy > cart 1/0"},
		"Istio found no pod":          {with(istioLine, "200 -", "503 UH", `"10.0.1.1:80"`, `"-"`), "web > shop/cart 1/1 1 refused"},
		"a public client with a name": {with(albLine, "10.0.0.1:", "198.51.100.9:"), "partner > cart 1/0"},
		"a client that is no address": {with(envoyLine, `"10.0.0.1"`, `"unknown"`), ""},
		"both of Istio's sidecars": {
			istioLine + "\n" + with(istioLine, "outbound|80||cart.shop.svc.cluster.local", "inbound|80||", "- default", "outbound_.80_._.cart.shop.svc.cluster.local -"),
			"web > shop/cart 1/0",
		},
		"a waypoint": {with(istioLine, "outbound|80||", "inbound-vip|80|http|"), "web > shop/cart 1/0"},
		"a host outside the mesh": {
			with(istioLine, "outbound|80||cart.shop.svc.cluster.local", "PassthroughCluster", `"cart"`, `"api.example"`), "web > api.example 1/0",
		},
		"an older ingress-nginx":     {with(nginxLine, " - - ", " - [10.0.0.1] - - ") + ` 80 0.2 [shop-cart-80] 10.0.1.1:80 9 0.2 200`, "web > cart 1/0"},
		"ingress-nginx had no route": {nginxLine + ` 80 0.2 [upstream-default-backend] [] 127.0.0.1:8181 9 0.2 404 4f1c`, ""},
		"HAProxy had no backend":     {with(haproxyLine, "in cart/one", "in~ in/<NOSRV>", " 200 ", " 503 ", "----", "SC--"), ""},
		"Istio's inbound side": {
			with(istioLine, `"10.0.1.1:80"`, `"127.0.0.1:80"`, "outbound|80||cart.shop.svc.cluster.local", "inbound|80||", "10.96.0.5", "10.0.1.1"),
			"web > cart 1/0",
		},
		"nginx with a bare upstream": {nginxLine + ` "-" 10.0.1.1:80`, "web > cart 1/0"},
		"nginx with a quoted one":    {nginxLine + ` "10.0.1.1:80" 0.2`, "web > cart 1/0"},
		"a forged upstream":          {nginxLine + ` "10.0.1.2:80" 10.0.1.1:80` + "\n" + nginxLine + ` "10.0.1.2:80" -`, "web > cart 1/0"},
		"nginx tried two":            {nginxLine + ` upstream=10.0.1.1:80, 10.0.1.2:80 us=502, 200`, "web > cart 1/1, web > stock 1/0"},
		"nginx had no live server":   {with(nginxLine, "200", "502") + ` upstream=cart`, "web > cart 1/1 1 refused"},
		"nginx served a file":        {nginxLine + ` upstream=-`, ""},
		"a port of nginx's machine":  {nginxLine + ` 127.0.0.1:3000` + "\n" + nginxLine + ` 127.0.0.1:9001`, "web > 127.0.0.1:3000 1/0, web > local 1/0"},
		"a socket of that machine":   {nginxLine + ` unix:/run/app.sock`, "web > app.sock 1/0"},
		"HAProxy had no server":      {with(haproxyLine, "one", "<NOSRV>", " 200 ", " 503 ", "----", "SC--"), "web > cart 1/1 1 refused"},
		"HAProxy's own page":         {with(haproxyLine, "cart/one", "stats/<STATS>"), ""},
		"HAProxy waited in vain":     {with(haproxyLine, " 200 ", " 504 ", "----", "sH--"), "web > cart 1/1 1 timed out"},
		"HAProxy for TCP":            {`10.0.0.1:33313 [01/Jan/2026:10:00:01.443] in cart/one 0/0/5007 212 -- 0/0/0/0/3 0/0`, "web > cart 0/0 1 connections"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.want != "" {
				assert.Equal(t, c.want, briefCalls(mapOf(t, hosts, c.log)))
				return
			}
			result := harness.Run(t, "map", harness.File(t, "log", c.log))
			assert.Regexp(t, `1 (no_upstream|unnamed)`, result.Stderr)
		})
	}
}

func TestALogThatNamesNoUpstreamIsRefusedWithAdvice(t *testing.T) {
	result := harness.Run(t, "map", harness.File(t, "access.log", nginxLine+"\n"))
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "$upstream_addr")
}

func TestALogThatIsSentAgainOrHasGrownCountsOnce(t *testing.T) {
	server := harness.Serve(t, "--retention=forever", "--inventory", harness.File(t, "hosts.csv", hosts))
	var log strings.Builder
	lines := 0
	for _, size := range []int{1, 3, 3, 100, 129, 40_000} {
		for ; lines < size; lines++ {
			at := start.Add(time.Duration(lines) * 50 * time.Millisecond).Format("02/Jan/2006:15:04:05")
			log.WriteString(with(nginxLine, "01/Jan/2026:10:00:01", at) + " 10.0.1.1:80\n")
		}
		result := harness.Run(t, "ingest", "--server", server.URL, harness.File(t, "access.log", log.String()))
		require.Zero(t, result.Status, result.Stderr)
		assert.Equal(t, fmt.Sprintf("web > cart %d/0", size), briefCalls(graphOf(t, server)))
	}
}

func TestAFollowedLogCountsALineWhenItIsWhole(t *testing.T) {
	line := nginxLine + " 10.0.1.1:80\n"
	path := harness.File(t, "access.log", line+nginxLine+" 10.0.1.2:8")
	server := harness.Serve(t, "--retention=forever", "--inventory", harness.File(t, "hosts.csv", hosts), "--follow", filepath.Dir(path))
	await := func(want string) {
		require.Eventually(t, func() bool { return briefCalls(graphOf(t, server)) == want }, time.Minute, 50*time.Millisecond, want)
	}
	await("web > cart 1/0")
	require.NoError(t, os.WriteFile(path, []byte(line+nginxLine+" 10.0.1.2:80\n"+line), 0o600))
	await("web > cart 2/0, web > stock 1/0")
}

func TestLinesThatWereTooOldCountOnceTheyCan(t *testing.T) {
	line := func(age time.Duration) string {
		return with(albLine, "2026-01-01T10:00:01.186641Z", time.Now().Add(-age).UTC().Format(time.RFC3339)) + "\n"
	}
	log := harness.File(t, "alb.log", line(5*365*24*time.Hour)+line(time.Minute))
	data := t.TempDir()
	for i, retention := range []string{"30d", "forever"} {
		server := harness.Serve(t, "--retention", retention, "--data", data, "--inventory", harness.File(t, "hosts.csv", hosts))
		result := harness.Run(t, "ingest", "--server", server.URL, log)
		require.Zero(t, result.Status, result.Stderr)
		all := harness.Result{Stdout: server.OK(http.MethodGet, "/v1/graph?from=-50000h", nil)}.Map(t)
		assert.Equal(t, fmt.Sprintf("web > cart %d/0", i+1), briefCalls(all), result.Stderr)
		server.Stop()
	}
}

func TestEqualLinesUnderKeysOfTheirOwnAddUp(t *testing.T) {
	server := harness.Serve(t, "--retention=forever", "--inventory", harness.File(t, "hosts.csv", hosts))
	for _, key := range []string{"a", "b", "a"} {
		answer, err := server.Try(http.MethodPost, "/v1/ingest?wait=true", http.Header{"Idempotency-Key": {key}}, []byte(haproxyLine))
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, answer.Status)
	}
	assert.Equal(t, "web > cart 2/0", briefCalls(graphOf(t, server)))
}

func graphOf(t *testing.T, server *harness.Server) *servicemap.Map {
	return harness.Result{Stdout: server.OK(http.MethodGet, wholeMap, nil)}.Map(t)
}
