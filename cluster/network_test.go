package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/test/testenv"
)

func writeCerts(t *testing.T) TLSFiles {
	t.Helper()
	files, err := certs.Write(t.TempDir())
	require.NoError(t, err)
	return files
}

func TestUnsafeOrUnusableSettingsAreRefused(t *testing.T) {
	files := writeCerts(t)
	for want, configs := range map[string][]NetworkConfig{
		"need a TLS certificate": {{Listen: "0.0.0.0:7"}, {Listen: ":7"}, {Listen: "192.0.2.1:7"}, {Listen: "host:7"}},
		"advertise one of":       {{Listen: ":7", TLS: files}, {Listen: "[::]:7", TLS: files}},
		"all needed":             {{TLS: TLSFiles{Cert: files.Cert}}},
		"no PEM certificate":     {{TLS: TLSFiles{Cert: files.Cert, Key: files.Key, CA: files.Key}}},
		"fixed port":             {{Advertise: "host"}},
		"missing port":           {{Listen: "127.0.0.1"}},
		"not a port number":      {{Listen: "127.0.0.1:70000"}},
		"at least":               {{TTL: time.Millisecond}},
	} {
		for _, config := range configs {
			_, err := config.withDefaults().transportConfig()
			require.ErrorContains(t, err, want)
		}
	}
}

func TestAdvertisedAddressTakesTheListenPort(t *testing.T) {
	for advertise, want := range map[string]string{
		"": "127.0.0.1:7", "host": "host:7", "host:8": "host:8", "::1": "[::1]:7", "[::1]": "[::1]:7",
	} {
		config, err := NetworkConfig{Listen: "127.0.0.1:7", Advertise: advertise}.withDefaults().transportConfig()
		require.NoError(t, err)
		require.Equal(t, want, config.Advertise)
	}
}

func TestStartFailsWithoutConsulOrItsPort(t *testing.T) {
	skipUnderRace(t)
	network := &NetworkConfig{Consul: freeAddress(t), Listen: freeAddress(t)}
	for range 2 { // A failed start frees its port.
		m := New(Config{Network: network})
		require.ErrorContains(t, m.Start(t.Context()), "connection refused")
		require.NoError(t, m.Stop(t.Context()))
	}
	network.Listen = startRelay(t, network.Consul).address
	require.ErrorContains(t, New(Config{Network: network}).Start(t.Context()), "address already in use")
}

func TestOnlyHoldersOfAMemberCertificateGetThrough(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	files := writeCerts(t)
	foreign := writeCerts(t)
	foreign.CA = files.CA
	var members []*Member
	for _, network := range []NetworkConfig{
		{TLS: files}, {TLS: files}, {TLS: foreign, patience: briefTTL}, {patience: briefTTL},
	} {
		network.Consul = consul.Address
		members = append(members, join(t, network, kindOf(echo)))
	}
	converge(t, 4, members...)
	identity := ownedBy(members[0])
	require.NoError(t, <-askInBackground(t.Context(), members[1], identity))
	for _, outsider := range members[2:] {
		require.ErrorIs(t, <-askInBackground(t.Context(), outsider, identity), ErrUnavailable)
	}
	require.EqualValues(t, 1, members[0].Stats()[0].Handled)
}

func TestConsulWithACLsAndTLS(t *testing.T) {
	files := writeCerts(t)
	https := testenv.FreePort(t)
	t.Setenv(api.HTTPTLSServerName, certs.MemberName)
	consul := testenv.StartConsul(t,
		`acl { enabled = true, default_policy = "deny", tokens { master = "root", agent = "root" } }`,
		fmt.Sprintf(`ports { https = %d }`, https),
		fmt.Sprintf("cert_file = %q\nkey_file = %q\nca_file = %q\nverify_incoming_https = true",
			files.Cert, files.Key, files.CA))
	admin, err := api.NewClient(&api.Config{Address: consul.Address, Token: "root"})
	require.NoError(t, err)
	network := func(policy, rules string) NetworkConfig {
		eventually(t, func() bool {
			_, _, err := admin.ACL().PolicyCreate(&api.ACLPolicy{Name: policy, Rules: rules}, nil)
			return err == nil
		})
		token, _, err := admin.ACL().TokenCreate(&api.ACLToken{Policies: []*api.ACLLink{{Name: policy}}}, nil)
		require.NoError(t, err)
		return NetworkConfig{Consul: fmt.Sprintf("127.0.0.1:%d", https), ConsulTLS: files, ConsulToken: token.SecretID}
	}
	const writeService, readNodes = `service "svcmap" { policy = "write" }`, `node_prefix "" { policy = "read" }`

	enough := network("enough", writeService+"\n"+readNodes)
	converge(t, 2, join(t, enough), join(t, enough))
	readOnly := network("read-only", readNodes)
	require.ErrorContains(t, New(Config{Network: &readOnly}).Start(t.Context()), "403")
	blind := network("blind", writeService)
	blind.TTL = time.Second
	require.ErrorIs(t, New(Config{Network: &blind}).Start(t.Context()), errNotListed)
}
