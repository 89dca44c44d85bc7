//go:build unix

package members_test

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// balance gives each connection to the next server, as a Kubernetes Service does.
func balance(t *testing.T, servers []*testenv.Consul) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", servers[turn%len(servers)].Address)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pass(client, server)
			go pass(server, client)
		}
	}()
	return listener.Addr().String()
}

func TestMembersNeedNoClientAgents(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsulServers(t)
	args := append(memberArgs(balance(t, consul.Servers), testenv.StartPostgres(t).URL), "--cluster-ttl", electionTTL.String())
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...), harness.Serve(t, args...)}
	awaitSize(t, members...)
	check := undisturbed(t, members...)
	for packets, member := range members {
		send(member, packets)
		requirePackets(t, packets+1, members...)
	}
	check()

	// A server that some member registered with fails.
	for _, server := range consul.Servers {
		if registered, err := server.Client().Agent().Services(); err == nil && len(registered) > 0 && !server.Leads() {
			server.Stop()
			break
		}
	}
	require.Zero(t, members[0].Stop())
	awaitSize(t, members[1:]...)
	requirePackets(t, len(members), members[1:]...)
}
