//go:build linux

package capture_test

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestServicesInContainersAreNamedByTheirHostsAgent(t *testing.T) {
	s := newSite(t, "")
	s.serve()
	host := s.machine("10.1.0.1/24")
	host.Run("ip route add default via 10.1.0.254", "ip link add name pods up type bridge")
	host.Address("pods", "10.2.0.1/24")
	var pods [2]*lab.Machine
	for i, name := range []string{"2", "3"} {
		pods[i] = lab.New(t)
		pods[i].Wire("eth0", host, "pod"+name)
		pods[i].Address("eth0", "10.2.0."+name+"/24")
		host.Run("ip link set pod" + name + " master pods")
	}
	s.watch(host)
	redis := exec.Command(testenv.Require(t, "redis-server"), "--protected-mode", "no", "--save", "")
	pods[0].StartIn(host.Unit("cache.service"), redis).Await("Ready to accept")
	client := exec.Command(testenv.Require(t, "redis-cli"), "-h", "10.2.0.2", "ping")
	require.Zero(t, pods[1].StartIn(host.Unit("backup.service"), client).Wait())
	s.awaitEdges("backup > cache [6379]")
}

func TestDNSAnswersAreReadUnlessThatIsTurnedOff(t *testing.T) {
	s := newSite(t, "")
	s.serve()
	outside := s.machine("10.1.0.254/24", "203.0.113.1/32")
	outside.Serve(":80", func(net.Conn) {})
	outside.Start(exec.Command(testenv.Require(t, "dnsmasq"), "--keep-in-foreground", "--log-facility=-", "--conf-file=/dev/null",
		"--no-resolv", "--no-hosts", "--pid-file=", "--local=/#/", "--host-record=api.example,203.0.113.1")).Await("started")
	for address, flag := range map[string]string{"10.1.0.1": "--dns=true", "10.1.0.2": "--dns=false"} {
		m := s.machine(address + "/24")
		m.Run("ip route add default via 10.1.0.254")
		s.agent(m, "--server="+serverURL, "--token=ingest", flag)
		dial := func(_ context.Context, network, _ string) (net.Conn, error) {
			return m.Dial(network, "10.1.0.254:53"), nil
		}
		found, err := (&net.Resolver{PreferGo: true, Dial: dial}).LookupIP(t.Context(), "ip4", "api.example.")
		require.NoError(t, err)
		require.NoError(t, m.Dial("tcp", found[0].String()+":80").Close())
	}
	s.awaitEdges("10.1.0.1 > 10.1.0.254 [53]", "10.1.0.1 > api.example [80]", "10.1.0.2 > 10.1.0.254 [53]", "10.1.0.2 > internet [80]")
	assert.Equal(t, 2, strings.Count(s.ask(t, http.MethodGet, "/v1/agents"), `"state"`))
}

func (s *site) awaitEdges(want ...string) {
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		assert.Equal(c, want, slices.Sorted(maps.Keys(s.edges(c, ""))))
	}, lab.Patience, 100*time.Millisecond)
}
