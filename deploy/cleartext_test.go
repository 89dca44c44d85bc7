package deploy_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/testenv"
)

func TestTheChartServesInTheClearOnlyWhenTold(t *testing.T) {
	for values, want := range map[string]string{
		"secrets.https=": "set secrets.https, or behindTLSProxy",
		"secrets.https=,behindTLSProxy=true,agent.enabled=true": "agents are outside any mesh",
	} {
		args := []string{"template", "svcmap", chart, "--kube-version=1.30.0", "--set=" + values}
		output, err := exec.CommandContext(t.Context(), testenv.Require(t, "helm"), args...).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), want)
	}
	members := func(values ...string) []string {
		return render(t, values...)["Deployment"].Spec.Template.Spec.Containers[0].Args
	}
	assert.Contains(t, members(), "--tls-cert=/etc/svcmap/https/tls.crt")
	assert.NotContains(t, members(), "--behind-tls-proxy")
	assert.Contains(t, members("--set=secrets.https=,behindTLSProxy=true"), "--behind-tls-proxy")
}

func TestTheAgentsTrustTheMembersAuthority(t *testing.T) {
	pod := render(t, "--set=agent.enabled=true")["DaemonSet"].Spec.Template.Spec
	assert.Contains(t, pod.Containers[0].Args, "--ca=/etc/svcmap/https/ca.crt")
	assert.Contains(t, pod.Containers[0].VolumeMounts, mount{Name: "https", MountPath: "/etc/svcmap/https"})
	assert.Contains(t, pod.Volumes, struct{ Name string }{"https"})
}
