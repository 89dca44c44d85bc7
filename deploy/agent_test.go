package deploy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheAgentIsOffUnlessAskedFor(t *testing.T) {
	assert.NotContains(t, render(t), "DaemonSet")
}

func TestTheAgentsAndTheInventoryNameTheSameNetwork(t *testing.T) {
	objects := render(t, everyValue)
	assert.Contains(t, objects["DaemonSet"].Spec.Template.Spec.Containers[0].Args, "--network=prod-eu")
	assert.Contains(t, objects["Deployment"].Spec.Template.Spec.Containers[0].Args, "--kubernetes=in-cluster,network=prod-eu")
}

func TestTheAgentsReportToTheMembersOrToKafka(t *testing.T) {
	args := func(values ...string) []string {
		return render(t, append(values, "--namespace=maps")...)["DaemonSet"].Spec.Template.Spec.Containers[0].Args
	}
	assert.Contains(t, args("--set=agent.enabled=true"), "--server=https://svcmap.maps.svc:7070")
	inTheClear := "--set=agent.enabled=true,secrets.https=,behindTLSProxy=true,allowCleartext={svcmap.maps.svc}"
	assert.Subset(t, args(inTheClear),
		[]string{"--server=http://svcmap.maps.svc:7070", "--allow-cleartext=svcmap.maps.svc"})
	assert.Contains(t, args(everyValue), "--server=https://svcmap.maps.svc:7070")
	viaKafka := strings.Join(args("--set=agent.enabled=true,agent.kafka=kafka://broker:9092/flows"), " ")
	assert.Contains(t, viaKafka, "--kafka=kafka://broker:9092/flows")
	assert.NotRegexp(t, "--server|--token", viaKafka)
}

func TestEveryFlagOfTheAgentExists(t *testing.T) {
	known := flagsOf(t, "agent")
	assert.Subset(t, known, found(t, flagPattern, read(t, "systemd/svcmap-agent.service")+read(t, chart+"/templates/_agent.tpl")))
	assert.Subset(t, known, found(t, `(?m)^  (?:# )?([a-z-]+):`, read(t, "systemd/agent.yaml")))
	assert.ElementsMatch(t, known, append(found(t, "(?m)(?:^\\||,) `--([a-z-]+)`", read(t, "../docs/agent.md")), "help", "config", "token-file", "log-format"))
}
