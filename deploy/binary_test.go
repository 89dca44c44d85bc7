package deploy_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// found returns the first group of each match, of which there must be some.
func found(t *testing.T, pattern, text string) (all []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	require.NotEmpty(t, all, pattern)
	return all
}

const flagPattern = `--([a-z][a-z-]*)`

func flagsOf(t *testing.T, command string) []string {
	return found(t, `(?m)^ +(?:-\w, )?--([a-z-]+)`, run(t, harness.Binary(t), command, "--help"))
}

func TestEveryFlagAndVariableExists(t *testing.T) {
	known := flagsOf(t, "serve")
	compose := read(t, "compose/compose.yaml")
	assert.Subset(t, known, found(t, flagPattern, compose))
	assert.Subset(t, known, found(t, flagPattern, read(t, "systemd/svcmap.service")))
	assert.Subset(t, known, found(t, flagPattern, read(t, chart+"/templates/_helpers.tpl")))
	assert.Subset(t, known, found(t, `(?m)^(?:# )?([a-z-]+):`, read(t, "systemd/svcmap.yaml")))
	for _, variable := range found(t, `SVCMAP_([A-Z_]+)`, compose+read(t, "Dockerfile")+read(t, "README.md")) {
		assert.Contains(t, known, strings.ReplaceAll(strings.ToLower(variable), "_", "-"))
	}
}

func TestTheSampleFilesStartAServer(t *testing.T) {
	server := harness.Serve(t, "--config=systemd/svcmap.yaml", "--inventory=compose/inventory/inventory.csv")
	server.OK(http.MethodGet, "/readyz", nil)
	assert.Zero(t, server.Stop())
}

// mountSecrets lays out the files that a pod would see under /etc/svcmap, as README.md has them made.
func mountSecrets(t *testing.T, store string) (root string) {
	testenv.Require(t, "openssl")
	made := t.TempDir()
	root = t.TempDir()
	run(t, "./make-secrets", made)
	for path, content := range map[string]string{
		"store/store":             store,
		"inventory/inventory.csv": read(t, "compose/inventory/inventory.csv"),
		"tokens/read-token":       read(t, made+"/read-token"),
		"tokens/ingest-token":     read(t, made+"/ingest-token"),
		"tokens/admin-token":      read(t, made+"/admin-token"),
		"https/tls.crt":           read(t, made+"/https.pem"),
		"https/tls.key":           read(t, made+"/https-key.pem"),
		"https/ca.crt":            read(t, made+"/ca.pem"),
		"cluster/ca.crt":          read(t, made+"/ca.pem"),
		"cluster/tls.crt":         read(t, made+"/member.pem"),
		"cluster/tls.key":         read(t, made+"/member-key.pem"),
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, path), []byte(content), 0o600))
	}
	return root
}

// startPod runs a member with a container's arguments, but on loopback.
func startPod(t *testing.T, c container, root, consul string) *harness.Server {
	local := strings.NewReplacer("/etc/svcmap", root, "$(POD_IP)", "127.0.0.1", "$(NODE_IP):8500", consul,
		"$(NODE_IP)", "127.0.0.1", "=:7070", "=127.0.0.1:0", "=:7071", fmt.Sprintf("=127.0.0.1:%d", testenv.FreePort(t)))
	var args []string
	for _, arg := range c.Args[1:] {
		args = append(args, local.Replace(arg))
	}
	return harness.Serve(t, args...)
}

func TestTheChartsMembersFormAClusterThatHasEveryMetric(t *testing.T) {
	broker := testenv.StartKafka(t, kfake.SeedTopics(1, "flows"))
	c := render(t, "--set=inventory.configMap=inventory", "--set=kafka[0]=kafka://"+broker.Address+"/flows?region=eu")["Deployment"].Spec.Template.Spec.Containers[0]
	root := mountSecrets(t, testenv.StartPostgres(t).URL)
	consul := testenv.StartConsul(t).Address
	pods := []*harness.Server{startPod(t, c, root, consul), startPod(t, c, root, consul)}
	record := fmt.Appendf(nil, `{"time":%d,"src":"10.0.1.1","dst":"10.0.2.1","src_port":50000,"dst_port":8080,"protocol":6,"bytes":1,"packets":1}`, time.Now().Unix())
	require.NoError(t, broker.Client().ProduceSync(t.Context(), &kgo.Record{Topic: "flows", Value: record}).FirstErr())

	reader := read(t, root+"/tokens/read-token")
	ctx := t.Context()
	used := found(t, `\b((?:svcmap|process)_\w+)`, read(t, "grafana/dashboard.json")+read(t, "prometheus/alerts.yaml")+read(t, chart+"/templates/autoscaler.yaml"))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		get := func(pod *harness.Server, path, token string) string {
			require.Contains(t, pod.URL, "https://")
			server, err := client.New(pod.URL, token, root+"/https/ca.crt")
			require.NoError(t, err)
			answer, err := server.Open(ctx, http.MethodGet, path, nil, http.Header{"Connection": {"close"}}, nil)
			require.NoError(t, err, path)
			defer answer.Close()
			body, err := io.ReadAll(answer)
			require.NoError(t, err)
			return string(body)
		}
		var metrics string
		for _, pod := range pods {
			for _, p := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
				get(pod, p.HTTPGet.Path, "")
			}
			assert.Contains(t, get(pod, "/v1/graph", reader), "payments")
			metrics += get(pod, "/metrics", reader)
		}
		assert.Equal(t, 2, strings.Count(metrics, "\nsvcmap_cluster_members 2\n"))
		for _, name := range used {
			assert.True(t, strings.Contains(metrics, "\n"+name+"{") || strings.Contains(metrics, "\n"+name+" "), name)
		}
	}, 45*time.Second, 200*time.Millisecond)
}
