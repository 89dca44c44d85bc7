package testenv

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The bearer tokens that a Kubernetes accepts.
const (
	// KubernetesAdminToken may do anything.
	KubernetesAdminToken = "admin-token"
	// KubernetesUserToken is that of the user KubernetesUser, who may do nothing until a test binds a role.
	KubernetesUserToken = "user-token"
	KubernetesUser      = "svcmap"
)

// Kubernetes is a real API server with its etcd, on loopback, with RBAC. No controller, scheduler or kubelet runs, so
// objects hold only what a test writes. Pods need no service account.
type Kubernetes struct {
	// URL is that of the API server, and CAFile the certificate to trust it by.
	URL, CAFile string
	// Kubeconfig is the path of a file for the administrator.
	Kubeconfig string

	t      testing.TB
	folder string
	client *http.Client
}

// StartKubernetes starts both programs, with any further flags for the API server, and stops them when the test ends.
// Services take their addresses from 10.96.0.0/16.
func StartKubernetes(t testing.TB, flags ...string) *Kubernetes {
	t.Helper()
	etcd := Require(t, "etcd")
	apiserver := Require(t, "kube-apiserver")
	port := FreePort(t)
	folder := t.TempDir()
	k := &Kubernetes{URL: fmt.Sprintf("https://127.0.0.1:%d", port), CAFile: filepath.Join(folder, "apiserver.crt"), t: t, folder: folder}
	clients := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
	peers := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
	storage := k.start(etcd, "--data-dir", filepath.Join(folder, "etcd"),
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	key := k.write("accounts.key", signingKey(t))
	tokens := k.write("tokens.csv", fmt.Sprintf("%s,admin,1,system:masters\n%s,%s,2\n", KubernetesAdminToken, KubernetesUserToken, KubernetesUser))
	server := k.start(apiserver, append([]string{
		"--etcd-servers", clients, "--cert-dir", folder, "--secure-port", fmt.Sprint(port), "--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--token-auth-file", tokens, "--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount", "--allow-privileged",
		"--service-account-issuer", k.URL, "--service-account-key-file", key, "--service-account-signing-key-file", key,
	}, flags...)...)
	Await(t, k.ready, storage, server)
	k.Kubeconfig = k.KubeconfigFor(k.URL, KubernetesAdminToken)
	return k
}

// KubeconfigFor writes a kubeconfig, whose one context is "test", and returns its path.
func (k *Kubernetes) KubeconfigFor(url, token string) string {
	return k.write("kubeconfig-"+rand.Text(), fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, url, k.CAFile, token))
}

// Do makes a request as the administrator. The body is JSON or YAML, or for PATCH a JSON merge patch.
func (k *Kubernetes) Do(method, path, body string) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(k.t.Context(), method, k.URL+path, bytes.NewBufferString(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+KubernetesAdminToken)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if body != "" {
		request.Header.Set("Content-Type", "application/yaml")
	}
	response, err := k.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// Must is Do for a request that has to succeed.
func (k *Kubernetes) Must(method, path, body string) []byte {
	k.t.Helper()
	status, answer, err := k.Do(method, path, body)
	require.NoError(k.t, err)
	require.Less(k.t, status, http.StatusMultipleChoices, "%s %s: %s", method, path, answer)
	return answer
}

func (k *Kubernetes) ready() bool {
	roots := x509.NewCertPool()
	if certificate, err := os.ReadFile(k.CAFile); err != nil || !roots.AppendCertsFromPEM(certificate) {
		return false
	}
	k.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		if status, _, err := k.Do(http.MethodGet, path, ""); err != nil || status != http.StatusOK {
			k.client.CloseIdleConnections()
			return false
		}
	}
	return true
}

func (k *Kubernetes) start(program string, args ...string) *Process {
	command := exec.Command(program, args...) //nolint:gosec // The test's own arguments.
	command.Env = []string{}                  // so that it finds no cluster round it
	return StartProcess(k.t, command)
}

func (k *Kubernetes) write(name, content string) string {
	path := filepath.Join(k.folder, name)
	require.NoError(k.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func signingKey(t testing.TB) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))
}
