package deploy_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

const everyValue = "--values=testdata/every-value.yaml"

func TestTheChartPassesLint(t *testing.T) {
	run(t, "helm", "lint", "--strict", "--kube-version=1.30.0", chart)
	run(t, "helm", "lint", "--strict", "--kube-version=1.30.0", chart, everyValue)
}

func TestTheChartLeavesReplicasToTheAutoscaler(t *testing.T) {
	scaled := render(t, everyValue)
	fixed := render(t, "--set=autoscaling.enabled=false,replicas=5")
	assert.ElementsMatch(t, []string{"Deployment", "Service", "PodDisruptionBudget", "HorizontalPodAutoscaler", "PodMonitor", "DaemonSet", "ServiceAccount", "ClusterRole", "ClusterRoleBinding"}, slices.Collect(maps.Keys(scaled)))
	assert.Nil(t, scaled["Deployment"].Spec.Replicas)
	assert.NotContains(t, fixed, "HorizontalPodAutoscaler")
	assert.Equal(t, new(5), fixed["Deployment"].Spec.Replicas)
}

func TestTheChartTakesAnAccount(t *testing.T) {
	assert.NotContains(t, render(t), "ServiceAccount")

	made := render(t, "--set=serviceAccount.name=maps,serviceAccount.annotations.role=reader")
	assert.Equal(t, "maps", made["ServiceAccount"].Metadata.Name)
	assert.Equal(t, map[string]string{"role": "reader"}, made["ServiceAccount"].Metadata.Annotations)
	assert.Equal(t, "maps", made["Deployment"].Spec.Template.Spec.Account)

	given := render(t, "--set=serviceAccount.name=maps,serviceAccount.create=false,inventory.kubernetes=true")
	assert.NotContains(t, given, "ServiceAccount")
	assert.Equal(t, "maps", given["Deployment"].Spec.Template.Spec.Account)
	assert.Equal(t, "maps", given["ClusterRoleBinding"].Subjects[0].Name)
}

func TestTheChartMountsEveryFileThatItNames(t *testing.T) {
	objects := render(t, everyValue)
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		pod := objects[kind].Spec.Template.Spec
		var folders []string
		for _, m := range pod.Containers[0].VolumeMounts {
			assert.Contains(t, pod.Volumes, struct{ Name string }{m.Name})
			folders = append(folders, m.MountPath)
		}
		named := regexp.MustCompile(`/etc/svcmap/\w+`).FindAllString(strings.Join(pod.Containers[0].Args, " "), -1)
		require.NotEmpty(t, named)
		assert.Subset(t, folders, named)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	run(t, "promtool", "check", "rules", "prometheus/alerts.yaml")
	run(t, "promtool", "test", "rules", "prometheus/alerts_test.yaml")
	cases := read(t, "prometheus/alerts_test.yaml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "prometheus/alerts.yaml"), -1) {
		assert.Contains(t, cases, "alertname: "+alert[1]+"\n")
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, "grafana/dashboard.json")), &dashboard))
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, map[string]string{"record": fmt.Sprint("panel", len(rules)), "expr": strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")})
		}
	}
	require.NotEmpty(t, rules)
	file, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	run(t, "promtool", "check", "rules", harness.File(t, "rules.yaml", file))
}

func TestComposeAcceptsItsFile(t *testing.T) {
	services := run(t, "docker-compose", "--file=compose/compose.yaml", "config", "--services")
	assert.ElementsMatch(t, []string{"consul", "postgres", "member1", "member2", "member3"}, strings.Fields(services))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("this system has no systemd")
	}
	for _, name := range []string{"svcmap.service", "svcmap-agent.service"} {
		unit := strings.Replace(read(t, "systemd/"+name), "/usr/local/bin/svcmap", harness.Binary(t), 1)
		output, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", harness.File(t, name, unit)).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.NotContains(t, string(output), name, "an unknown setting is only a warning")
	}
}
