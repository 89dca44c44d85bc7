package deploy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/testenv"
)

func TestAnAPIServerAcceptsTheChart(t *testing.T) {
	text := run(t, "helm", "template", "svcmap", chart, "--kube-version=1.30.0", everyValue)
	cluster := testenv.StartKubernetes(t)
	paths := map[string]string{
		"Deployment":         "/apis/apps/v1/namespaces/default/deployments",
		"DaemonSet":          "/apis/apps/v1/namespaces/default/daemonsets",
		"ServiceAccount":     "/api/v1/namespaces/default/serviceaccounts",
		"ClusterRole":        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
		"ClusterRoleBinding": "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
	}
	for object := range strings.SplitSeq(strings.TrimPrefix(text, "---\n"), "\n---\n") {
		if kind := found(t, `(?m)^kind: (\w+)`, object)[0]; paths[kind] != "" {
			cluster.Must(http.MethodPost, paths[kind]+"?fieldValidation=Strict", object)
			delete(paths, kind)
		}
	}
	assert.Empty(t, paths)
}
