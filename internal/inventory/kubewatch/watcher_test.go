package kubewatch_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/inventory/kube"
	"github.com/svcmap/svcmap/internal/inventory/kubewatch"
	"github.com/svcmap/svcmap/test/testenv"
)

const pods = "/api/v1/namespaces/default/pods"

func runPod(k *testenv.Kubernetes, name, addr string) {
	k.Must(http.MethodPost, pods, fmt.Sprintf("metadata: {name: %s, labels: {app: %[1]s}}\nspec: {containers: [{name: c, image: i}]}", name))
	k.Must(http.MethodPatch, pods+"/"+name+"/status", fmt.Sprintf(`{"status": {"phase": "Running", "podIP": %q}}`, addr))
}

// gate stands before the API server as a user with no rights of its own. It can be shut, and makes pages small.
func gate(t *testing.T, k *testenv.Kubernetes, shut *atomic.Bool) *httptest.Server {
	target, err := url.Parse(k.URL)
	require.NoError(t, err)
	certificate, err := os.ReadFile(k.CAFile)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificate))
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if shut.Load() {
			http.Error(w, "shut", http.StatusBadGateway)
			return
		}
		r.Header.Set("Authorization", "Bearer "+testenv.KubernetesUserToken)
		r.URL.RawQuery = regexp.MustCompile(`limit=\d+`).ReplaceAllString(r.URL.RawQuery, "limit=1")
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func grantDocumentedRole(t *testing.T, k *testenv.Kubernetes) {
	page, err := os.ReadFile("../../../docs/inventory.md")
	require.NoError(t, err)
	role := regexp.MustCompile("(?s)```yaml\n(apiVersion: rbac.*?)```").FindSubmatch(page)
	require.NotNil(t, role)
	k.Must(http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterroles", string(role[1]))
	k.Must(http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		"metadata: {name: svcmap}\nroleRef: {kind: ClusterRole, name: svcmap}\nsubjects: [{kind: User, name: "+testenv.KubernetesUser+"}]")
}

// awaitCompaction returns once the API server has forgotten the present.
func awaitCompaction(t *testing.T, k *testenv.Kubernetes) {
	var list kube.Object
	require.NoError(t, json.Unmarshal(k.Must(http.MethodGet, pods, ""), &list))
	require.Eventually(t, func() bool {
		status, _, _ := k.Do(http.MethodGet, pods+"?resourceVersionMatch=Exact&resourceVersion="+list.Metadata.ResourceVersion, "")
		return status == http.StatusGone
	}, time.Minute, 100*time.Millisecond)
}

func TestAListingIsNoKubeconfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pods.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"apiVersion": "v1", "kind": "List", "items": []}`), 0o600))
	_, err := kubewatch.New(kubewatch.Config{Kubeconfig: path}, time.Now)
	assert.ErrorContains(t, err, "--inventory")
}

func TestWatchWithTheDocumentedRole(t *testing.T) {
	k := testenv.StartKubernetes(t, "--watch-cache=false", "--etcd-compaction-interval=1s")
	runPod(k, "first", "10.1.0.1")
	runPod(k, "stays", "10.1.0.2")
	runPod(k, "unseen", "10.1.0.3")
	var shut atomic.Bool
	front := gate(t, k, &shut)
	w, err := kubewatch.New(kubewatch.Config{Kubeconfig: k.KubeconfigFor(front.URL, ""), Network: "east"}, time.Now)
	require.NoError(t, err)
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	defer running.Wait()
	defer cancel()
	running.Go(func() { w.Run(ctx) })
	fails := func(text string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.ErrorContains(t, w.Err(), text) }, time.Minute, 20*time.Millisecond)
		assert.Zero(t, w.Version())
	}
	says := func(want ...string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			facts, _ := w.Facts()
			var got []string
			for _, f := range facts {
				if what := f.What.Value(); what.Role == fact.Pod || what.Role == fact.Endpoint && what.Port == 0 {
					got = append(got, fmt.Sprint(what.Service, " ", f.Address, " ", what.Network, " ", f.Open()))
				} else if what.Role == fact.Route && what.Value != "" {
					got = append(got, what.Service+" to "+what.Value)
				}
			}
			assert.ElementsMatch(t, want, got)
		}, time.Minute, 20*time.Millisecond)
	}
	fails("403 Forbidden")
	grantDocumentedRole(t, k)
	says("default/first 10.1.0.1 east true", "default/stays 10.1.0.2 east true", "default/unseen 10.1.0.3 east true")

	k.Must(http.MethodDelete, pods+"/first", "")
	runPod(k, "second", "10.1.0.1")
	k.Must(http.MethodPost, "/api/v1/namespaces/default/services", "metadata: {name: s}\nspec: {selector: {app: second}, ports: [{port: 80}]}")
	k.Must(http.MethodPost, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
		"metadata: {name: e, labels: {kubernetes.io/service-name: outside}}\naddressType: IPv4\nendpoints: [{addresses: [10.9.0.1]}]")
	lasting := []string{
		"default/first 10.1.0.1 east false", "default/second 10.1.0.1 east true", "default/stays 10.1.0.2 east true",
		"default/s.svc to default/second", "default/outside 10.9.0.1 east true",
	}
	says(append(lasting, "default/unseen 10.1.0.3 east true")...)

	shut.Store(true)
	front.CloseClientConnections()
	fails("502")
	k.Must(http.MethodDelete, pods+"/unseen", "")
	runPod(k, "third", "10.1.0.3")
	awaitCompaction(t, k)
	shut.Store(false)
	says(append(lasting, "default/third 10.1.0.3 east true")...) // no end of "unseen", so this came from a new listing
}
