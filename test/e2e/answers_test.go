package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const labelledPair = `address,service,owner,pod_labels
10.0.0.1,shop/web,storefront,app=web
10.0.0.2,shop/checkout,payments,app=checkout
`

func serveLabelledPair(t *testing.T) *harness.Server {
	server := harness.Serve(t, "--inventory", harness.File(t, "inventory.csv", labelledPair))
	server.OK(http.MethodPost, "/v1/ingest", []byte(flowLine("10.0.0.1", "10.0.0.2", 80)))
	server.Map()
	return server
}

// questionLines has each command that asks about the map.
func questionLines() []string {
	return []string{
		"graph", "top", "denied", "tier-inversions", "cycles", "coverage", "search web", "properties", "diff", "cost",
		"dependencies shop/web", "callers shop/checkout", "blast-radius shop/checkout", "unhealthy shop/web",
		"service shop/web", "shares shop/checkout", "request-paths shop/web", "unused", "network-policies",
		"path shop/web shop/checkout", "explain shop/web shop/checkout", "history shop/web shop/checkout",
		"example-traces shop/web shop/checkout",
	}
}

// callingAllPartial is a proxy that marks each of the server's answers as partial.
func callingAllPartial(t *testing.T, server *harness.Server) string {
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		body = bytes.Replace(body, []byte("{"), []byte(`{"partial":{"unreached":1,"reasons":["a member is down"]},`), 1)
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Del("Content-Length")
		return err
	}
	web := httptest.NewServer(proxy)
	t.Cleanup(web.Close)
	return web.URL
}

func TestAPartialAnswerIsPrintedAndExitsWith3(t *testing.T) {
	t.Parallel()
	proxy := callingAllPartial(t, serveLabelledPair(t))
	lines := append(questionLines(), "network-policies --format json")
	for format := range strings.FieldsSeq("json csv dot mermaid grafana jaeger backstage") {
		lines = append(lines, "graph --format "+format)
	}
	for _, line := range lines {
		result := harness.Run(t, append(strings.Fields(line), "--server", proxy)...)
		assert.Equal(t, 3, result.Status, "%s: %s", line, result.Stderr)
		assert.NotEmpty(t, result.Stdout, line)
		assert.Contains(t, result.Stderr, "a member is down", line)
	}
	drafts := harness.Run(t, "network-policies", "--server", proxy).Stdout
	assert.Contains(t, drafts, "kind: NetworkPolicy")
	assert.NotRegexp(t, `(?m)^[^#]`, drafts, "a pipe to kubectl applies nothing")
}

func TestEveryRouteRefusesWhatItDoesNotTake(t *testing.T) {
	t.Parallel()
	server := serveLabelledPair(t)
	var document struct {
		Paths map[string]map[string]struct {
			Parameters []struct {
				Name, In string
				Explode  bool
			}
			RequestBody struct{ Content map[string]any }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, "/openapi.json", nil)), &document))
	require.Greater(t, len(document.Paths), 40)
	refused := func(method, target, body, want string) {
		t.Helper()
		answer, err := server.Try(method, target, http.Header{"Content-Type": {"application/json"}}, []byte(body))
		require.NoError(t, err)
		require.Equal(t, http.StatusBadRequest, answer.Status, "%s %s", method, target)
		assert.Regexp(t, want, answer.Body, "%s %s", method, target)
	}
	foreign := []string{"/api/dependencies", "/v1/exports/metrics"}
	for path, operations := range document.Paths {
		if slices.Contains(foreign, path) {
			continue
		}
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "a")
		for method, operation := range operations {
			method = strings.ToUpper(method)
			refused(method, path+"?nonsense=1", "", "unknown parameter")
			refused(method, path+"?rate=5%", "", "cannot be read")
			for _, p := range operation.Parameters {
				if p.In == "query" {
					refused(method, path+"?"+p.Name+"x=1", "", "did you mean "+p.Name)
				}
				if p.In == "query" && !p.Explode {
					refused(method, fmt.Sprintf("%s?%s=1&%[2]s=2", path, p.Name), "", "takes one value")
				}
			}
			if operation.RequestBody.Content["application/json"] != nil {
				refused(method, path, `{"nonsense": 1}`, "unknown key|the body must be")
			}
		}
	}
	refused(http.MethodGet, "/v1/graph?form=-5m", "", `did you mean from\?`)
	refused(http.MethodPost, "/v1/silences", `{"to": "1h", "servcie": "a"}`, `did you mean service\?`)
	refused(http.MethodPost, "/v1/silences", `{"to": "1h", "to": "2h"}`, "takes one value")

	for _, path := range append(foreign, "/", "/metrics", "/healthz", "/readyz") {
		server.OK(http.MethodGet, path+"?added=1&added=2", nil)
	}
	for _, path := range []string{"/v1/traces", "/v1/metrics", "/api/v2/spans", "/api/v1/write"} {
		answer, err := server.Try(http.MethodPost, path+"?tenant=1", nil, nil)
		require.NoError(t, err)
		assert.NotContains(t, answer.Body, "tenant")
	}
	server.OK(http.MethodGet, "/v1/exports/grafana?from=1767261600&to=1767265200&group_by=owner", nil)
	server.OK(http.MethodGet, "/v1/graph?filter=a=b&filter=c=d&hide=a=b&hide=c=d", nil)
}

func TestEveryFlagIsAParameterThatItsRouteTakes(t *testing.T) {
	t.Parallel()
	server := serveLabelledPair(t)
	flag := regexp.MustCompile(`(?m)^ +--([a-z-]+)( \S)?`)
	for _, line := range append(questionLines(), "markers") {
		args := strings.Fields(line)
		for _, match := range flag.FindAllStringSubmatch(harness.Run(t, args[0], "--help").Stdout, -1) {
			switch {
			case slices.Contains([]string{"format", "server", "token", "ca", "config"}, match[1]):
			case match[2] == "":
				args = append(args, "--"+match[1])
			default:
				args = append(args, "--"+match[1]+"=7")
			}
		}
		require.Contains(t, args, "--from=7")
		result := harness.Run(t, append(args, "--server", server.URL)...)
		assert.NotRegexp(t, "unknown (parameter|flag)|invalid argument", result.Stderr, line)
	}
}

func TestMisspeltNamesAreNotTakenInSilence(t *testing.T) {
	t.Parallel()
	server := serveLabelledPair(t)
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"silences add shop/chekout", 1, "did you mean shop/checkout?"},
		{"silences add layer:ipx", 1, "did you mean layer:ipc?"},
		{"silences add --rule latncy", 2, "latency"},
		{"silences add Shop/Checkout", 0, ""},
		{"silences add http", 0, ""},
		{"silences add layer:trace", 0, ""},
		{"markers add shop/checkout v1", 0, ""},
		{"markers add shop/coming v1 --allow-unknown", 0, ""},
		{"silences add shop/coming --allow-unknown", 0, ""},
		{"alerts", 0, `covers nothing: "shop/coming"`},
		{"markers add shop/chekout v2", 0, "did you mean shop/checkout?"},
		{"markers --service shop/wbe", 0, "did you mean shop/web?"},
		{"graph --filter id=shop/wbe", 0, "did you mean shop/web?"},
		{"graph --group-by owner --expand paymnets", 0, "did you mean payments?"},
		{"blast-radius shop/checkout --filter onwer=payments", 0, `has the property "onwer"`},
		{"network-policies --namespace shop --namespace shpo", 0, "did you mean shop?"},
	} {
		result := harness.Run(t, append(strings.Fields(c.line), "--server", server.URL)...)
		assert.Equal(t, c.status, result.Status, c.line)
		assert.Contains(t, result.Stderr, c.says, c.line)
		assert.Equal(t, c.says == "", result.Stderr == "", "%s: %s", c.line, result.Stderr)
	}
	assert.NotContains(t, server.OK(http.MethodGet, "/v1/alerts", nil), "chekout")

	routed := harness.File(t, "lb.csv", "address,service,kind,routes\n10.0.0.9,lb,proxy,80=chekout\n10.0.0.2,checkout,,\n")
	result := harness.Pipe(t, []byte(flowLine("10.0.0.1", "10.0.0.9", 80)), "map", "-", "--inventory", routed)
	assert.Contains(t, result.Stderr, "did you mean checkout?")
}

func TestAPipelinesFirstMarkerIsKeptAndShowsItNoNames(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--inventory", harness.File(t, "inventory.csv", labelledPair),
		"--read-token", "read", "--ingest-token", "ingest", "--admin-token", "admin")
	add := func(token string) harness.Result {
		return harness.Run(t, "markers", "add", "shop/check", "by "+token, "--server", server.URL, "--token", token)
	}
	result := add("ingest")
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stderr, `Warning: "shop/check" is not in the inventory`)
	assert.NotContains(t, result.Stdout+result.Stderr, "checkout")
	assert.Contains(t, add("admin").Stderr, "did you mean shop/checkout?")
	assert.Contains(t, harness.Run(t, "markers", "--server", server.URL, "--token", "read").Stdout, "by ingest")
}

func TestPoliciesSelectOnlyOnTheWorkloadsOwnLabels(t *testing.T) {
	t.Parallel()
	cluster := harness.File(t, "cluster.yaml", `
apiVersion: v1
kind: Pod
metadata:
  name: web-5f44-x1
  namespace: shop
  ownerReferences: [{kind: ReplicaSet, name: web-5f44, controller: true}]
  labels: {app: web, pod-template-hash: 5f44, topology.kubernetes.io/zone: a, topology.kubernetes.io/region: eu,
    istio.io/rev: canary, example.com/self: web-5f44-x1, example.com/host: n1, example.com/set: web-5f44}
spec: {nodeName: n1}
status: {podIP: 10.0.0.1}
`)
	// A row has the labels as earlier versions stored them.
	stored := harness.File(t, "stored.csv", `address,service,pod_labels
10.0.0.2,shop/db,"app=db,topology.kubernetes.io/zone=a,deployment=db-3,cnpg.io/instanceRole=primary"
`)
	server := harness.Serve(t, "--inventory", cluster, "--inventory", stored)
	server.OK(http.MethodPost, "/v1/ingest", []byte(flowLine("10.0.0.1", "10.0.0.2", 5432)))
	server.Map()
	drafts, err := json.Marshal(askJSON[export.Drafts](t, server, "network-policies").Policies)
	require.NoError(t, err)
	web := `"podSelector":{"matchLabels":{"app":"web"}`
	db := `"podSelector":{"matchLabels":{"app":"db"}`
	selectors := regexp.MustCompile(`"podSelector":[^}]*}`).FindAllString(string(drafts), -1)
	assert.ElementsMatch(t, []string{web, web, db, db}, selectors)
}

func TestZonesOfSeveralAccountsAreComparedByID(t *testing.T) {
	t.Parallel()
	cost := func(zones ...string) servicemap.TransferCost {
		var interfaces []string
		for i, zone := range zones {
			name, id, _ := strings.Cut(zone, " ")
			interfaces = append(interfaces, fmt.Sprintf(`{"NetworkInterfaceId": "eni-%d", "VpcId": "vpc-%[1]d",
				"PrivateIpAddress": "10.%[1]d.0.1", "AvailabilityZone": %q, "AvailabilityZoneId": %q}`, i, name, id))
		}
		listing := `{"NetworkInterfaces": [` + strings.Join(interfaces, ",") + `]}`
		server := harness.Serve(t, "--inventory", harness.File(t, "interfaces.json", listing))
		server.OK(http.MethodPost, "/v1/ingest", []byte(flowLine("10.0.0.1", "10.1.0.1", 80)))
		server.Map()
		var answer servicemap.TransferCost
		require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, "/v1/reports/cost", nil)), &answer))
		return answer
	}
	assert.EqualValues(t, 1000, cost("us-east-1a use1-az1", "us-east-1a use1-az2").CrossZone.Bytes)
	assert.EqualValues(t, 1000, cost("us-east-1a use1-az1", "us-east-1b use1-az1").SameZone.Bytes)
	assert.EqualValues(t, 1000, cost("us-east-1a", "use1-az1").UnknownZone.Bytes)
	assert.Contains(t, fmt.Sprint(cost("us-east-1a", "us-east-1a").Notes), "different AWS accounts")
}

func TestAnInstanceIsNotGivenTheFlowsOfItsAddressesEarlierHolder(t *testing.T) {
	t.Parallel()
	flows := harness.File(t, "flows", awsHeader+exchange("eni-9", "10.0.0.1", "10.0.0.2", 40000, 443))
	for attached, want := range map[string]string{
		"2026-01-01T09:00:00.000Z": "i-1", "2026-01-01T10:00:30+00:00": "i-1", "": "i-1",
		"2026-01-02T00:00:00+00:00": "10.0.0.2",
	} {
		listing := harness.File(t, "interfaces.json", fmt.Sprintf(`{"NetworkInterfaces": [{
			"NetworkInterfaceId": "eni-1", "PrivateIpAddress": "10.0.0.2", "Association": {"PublicIp": "203.0.113.1"},
			"Attachment": {"InstanceId": "i-1", "AttachTime": %q}}]}`, attached))
		assert.Equal(t, want, mapJSON(t, flows, "--inventory", listing).Edges[0].Target, attached)
	}
}
