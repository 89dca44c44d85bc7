//go:build linux

package capture_test

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestRecordsGoThroughKafkaWithALogin(t *testing.T) {
	s := newSite(t, pair)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "flows"), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "agent", "secret"),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return s.hub.Listen("10.99.0.1:19092"), nil }))
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	topic := "--kafka=kafka://10.99.0.1:19092/flows?sasl=SCRAM-SHA-256&user=agent&password-file=" + harness.File(t, "password", "secret\n")
	s.serve(topic)
	client, server := s.pair()
	server.Serve(":18080", lab.Echo)
	agent := s.agent(client, topic)

	carried := call(t, client, "10.1.0.2:18080")
	arrived := func(t *assert.CollectT) {
		s.edges(t, "").match(t, map[string]uint64{"client > server [18080]": carried})
	}
	eventually(t, arrived)
	carried += call(t, client, "10.1.0.2:18080")
	require.Zero(t, agent.Stop())
	eventually(t, arrived)
}

func TestNothingIsLostWhileTheServerIsDown(t *testing.T) {
	s := newSite(t, pair)
	s.serve()
	client, server := s.pair()
	server.Serve(":18080", lab.Echo)
	s.watch(client)
	carried := call(t, client, "10.1.0.2:18080")

	require.Zero(t, s.server.Stop())
	carried += call(t, client, "10.1.0.2:18080")
	s.agents[0].Await("cannot send")
	carried += call(t, client, "10.1.0.2:18080")
	s.serve()
	s.finish().match(t, map[string]uint64{"client > server [18080]": carried})
}

func TestWhatIsDroppedIsCounted(t *testing.T) {
	for series, limit := range map[string]string{
		`records_total{outcome="spool_full"}`:          "--spool=1KiB",
		`uncounted_packets_total{reason="table_full"}`: "--max-connections=8",
	} {
		t.Run(limit, func(t *testing.T) {
			s := newSite(t, pair)
			s.serve()
			client, _ := s.pair()
			agent := s.agent(client, "--server="+serverURL, "--token=ingest", "--metrics-listen=127.0.0.1:0", limit)
			for port := range 200 {
				_, err := client.Dial("udp", fmt.Sprint("10.1.0.2:", 20000+port)).Write([]byte("news"))
				require.NoError(t, err)
			}
			agent.Await("spool is full|raise --max-connections")
			eventually(t, func(t *assert.CollectT) { assert.Positive(t, metric(t, client, agent, series)) })
			eventually(t, func(t *assert.CollectT) {
				assert.Regexp(t, `svcmap_records_total\{.*lost_by_provider.*\} [1-9]`, s.ask(t, http.MethodGet, "/metrics"))
			})
		})
	}
}

func TestAWrongTokenIsNamedAndUnsentRecordsAreAFailure(t *testing.T) {
	s := newSite(t, pair)
	s.serve()
	client, server := s.pair()
	server.Serve(":18080", lab.Echo)
	agent := s.agent(client, "--server="+serverURL, "--token=mistake", "--stop-timeout=100ms")
	call(t, client, "10.1.0.2:18080")
	agent.Await("cannot send.*HTTP 401")
	assert.Equal(t, 1, agent.Stop())
	assert.Contains(t, agent.Log(), "were not sent")
	assert.NotContains(t, agent.Log(), "mistake")
}

// limited returns the agent's command with only these capabilities.
func limited(t *testing.T, m *lab.Machine, capabilities string, args ...string) *exec.Cmd {
	cmd := harness.Command(t, append([]string{"agent", "--cgroup=" + m.Cgroup()}, args...)...)
	cmd.Path = testenv.Require(t, "setpriv")
	cmd.Args = append([]string{"setpriv", "--inh-caps=-all", "--bounding-set=-all" + capabilities}, cmd.Args...)
	return cmd
}

func TestTwoCapabilitiesAreEnough(t *testing.T) {
	t.Parallel()
	m := lab.New(t)
	m.Address("lo", "10.1.0.1/32", "10.1.0.2/32")
	agent := m.Start(limited(t, m, ",+bpf,+net_admin", "--server=127.0.0.1:17070", "--interval=100ms"))
	agent.Await("watching")
	_, err := listenUDP(t, m, "10.1.0.1:0").WriteTo([]byte("news"), &net.UDPAddr{IP: net.IPv4(10, 1, 0, 2), Port: 18125})
	require.NoError(t, err)
	assert.Contains(t, agent.Await("WARN.*"), "cannot send", "nothing else fails before there is a record to send")
	agent.Kill()
}

func TestWithoutPrivilegesItSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	m := lab.New(t)
	for _, capabilities := range []string{"", ",+bpf", ",+net_admin"} {
		agent := m.Start(limited(t, m, capabilities))
		assert.Equal(t, 1, agent.Wait())
		assert.Contains(t, agent.Log(), "needs root, or the capabilities CAP_BPF and CAP_NET_ADMIN")
	}
}

func TestWrongFlagsAreNamed(t *testing.T) {
	t.Parallel()
	m := lab.New(t)
	for message, args := range map[string][]string{
		"not both":          {"--server=127.0.0.1:17070", "--kafka=kafka://127.0.0.1:19092/flows"},
		"needs one topic":   {"--kafka=kafka://127.0.0.1:19092"},
		"--interval":        {"--interval=0"},
		"--interface":       {"--interface=eth["},
		"--max-connections": {"--max-connections=0"},
		"--spool":           {"--spool=32"},
	} {
		agent := m.Start(harness.Command(t, append([]string{"agent", "--cgroup=" + m.Cgroup()}, args...)...))
		assert.Equal(t, 2, agent.Wait())
		assert.Contains(t, agent.Log(), message)
	}
}
