//go:build linux

package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProcessHasTheNameThatSaysMost(t *testing.T) {
	for want, f := range map[string]facts{
		"checkout":              {program: "node", variables: []string{"OTEL_SERVICE_NAME=checkout"}, workload: "pod", cgroup: "/a.service"},
		"shop/my cart":          {variables: []string{"OTEL_RESOURCE_ATTRIBUTES=service.namespace=shop, service.name=my%20cart"}},
		"shop/web":              {program: "nginx", workload: "shop/web", cgroup: "/kubelet.service/kubepods"},
		"postgresql":            {program: "postgres", cgroup: "/system.slice/postgresql@15-main.service"},
		"curl":                  {program: "curl", cgroup: "/system.slice/cron.service", arguments: []string{"curl", "-u", "me:secret"}},
		"psql":                  {program: "psql", cgroup: "/user.slice/user@1000.service/app.slice/x.scope"},
		"orders":                {program: "java", arguments: []string{"/usr/bin/java", "-javaagent:otel.jar", "-jar", "/opt/orders.jar"}},
		"billing":               {program: "node", arguments: []string{"node", "-r", "./trace.js", "/srv/billing/dist/index.js"}},
		"a-rather-long-program": {program: "a-rather-long-p", arguments: []string{"/bin/a-rather-long-program"}},
	} {
		assert.Equal(t, want, f.service().Name)
	}
}

func TestAContainerIsNamedByDockersFile(t *testing.T) {
	table := &Table{docker: t.TempDir()}
	id := strings.Repeat("ab", 32)
	folder := filepath.Join(table.docker, "containers", id)
	require.NoError(t, os.MkdirAll(folder, 0o700))
	for want, content := range map[string]string{
		"cache": `{"Name":"/cache"}`, "web": `{"Name":"/shop-web-1","Config":{"Labels":{"com.docker.compose.service":"web"}}}`, "": "{",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, "config.v2.json"), []byte(content), 0o600))
		assert.Equal(t, want, table.containerOf("/system.slice/docker-"+id+".scope"))
	}
}

func TestAPodIsNamedByItsWorkload(t *testing.T) {
	f := &facts{cgroup: "/kubepods.slice/pod1", variables: []string{"HOSTNAME=cart-7d9f8b6c5d-x2x4z"}}
	assert.Regexp(t, `^(.*/)?cart$`, podOf(os.Getpid(), f))
}
