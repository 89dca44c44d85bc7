package consulwatch_test

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/consulwatch"
	"github.com/svcmap/svcmap/test/testenv"
)

func run(t *testing.T, config consulwatch.Config) *consulwatch.Watcher {
	w, err := consulwatch.New(config)
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { w.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return w
}

// says waits until each ADDRESS:PORT is held by a service of that name and health.
func says(t *testing.T, w *consulwatch.Watcher, want map[string]string) {
	t.Helper()
	empty, err := inventory.Combine()
	require.NoError(t, err)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		facts, current := w.Facts()
		require.True(t, current, w.Err())
		overlay := inventory.NewOverlay(empty)
		got := map[string]string{}
		for _, f := range facts {
			overlay.Put(f)
		}
		inv := overlay.Inventory()
		for text := range want {
			socket := netip.MustParseAddrPort(text)
			got[text] = ""
			if h, _, _ := inv.Lookup(socket.Addr(), "", 1); h != nil {
				if tenant := inv.LookupPort(netip.AddrPortFrom(socket.Addr(), socket.Port()), h.Network, 1); tenant != nil {
					h = tenant
				}
				got[text] = fmt.Sprint(h.Service, inv.Service(h.Service).Properties["health"])
			}
		}
		assert.Equal(t, want, got)
	}, time.Minute, 20*time.Millisecond)
}

func register(t *testing.T, admin *api.Client, node, addr string, service api.AgentService, status string) {
	// Older agents refuse fields that the client's own types for a registration always send.
	registration := map[string]any{"Node": node, "Address": addr, "Service": &service}
	service.ID = service.Service
	if status != "" {
		registration["Check"] = map[string]string{"CheckID": service.ID, "Name": "check", "ServiceID": service.ID, "Status": status}
	}
	_, err := admin.Raw().Write("/v1/catalog/register", registration, nil, nil)
	require.NoError(t, err)
}

func TestCatalogWithHealth(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	admin, err := api.NewClient(&api.Config{Address: consul.Address})
	require.NoError(t, err)
	w := run(t, consulwatch.Config{Address: consul.Address})
	web := api.AgentService{Service: "web", Port: 80}
	register(t, admin, "a", "10.0.0.1", web, api.HealthPassing)
	register(t, admin, "a", "10.0.0.1", api.AgentService{
		Kind: api.ServiceKindConnectProxy, Service: "sidecar", Port: 21000, Proxy: &api.AgentServiceConnectProxyConfig{DestinationServiceName: "web"},
	}, "")
	register(t, admin, "b", "10.0.0.2", web, api.HealthPassing)
	register(t, admin, "b", "10.0.0.2", api.AgentService{Service: "cache", Port: 6379}, "")
	register(t, admin, "b", "10.0.0.2", api.AgentService{Service: "db", Address: "10.0.0.3"}, api.HealthCritical)
	says(t, w, map[string]string{
		"10.0.0.1:9": "web[healthy]", "10.0.0.2:80": "web[healthy]", "10.0.0.2:6379": "cache[]", "10.0.0.2:9": "node/b[]", "10.0.0.3:9": "db[unhealthy]",
	})

	register(t, admin, "b", "10.0.0.2", web, api.HealthCritical)
	says(t, w, map[string]string{"10.0.0.1:9": "web[degraded]"})
	_, err = admin.Catalog().Deregister(&api.CatalogDeregistration{Node: "b", ServiceID: "web"}, nil)
	require.NoError(t, err)
	register(t, admin, "b", "10.0.0.2", api.AgentService{Service: "db", Address: "10.0.0.4"}, api.HealthCritical)
	says(t, w, map[string]string{"10.0.0.1:9": "web[healthy]", "10.0.0.2:80": "cache[]", "10.0.0.3:9": "", "10.0.0.4:9": "db[unhealthy]"})

	consul.Stop()
	require.Eventually(t, func() bool { return w.Version() == 0 }, time.Minute, 20*time.Millisecond)
	consul.Start()
	register(t, admin, "c", "10.0.0.1", api.AgentService{Service: "new"}, "")
	says(t, w, map[string]string{"10.0.0.1:9": "new[]", "10.0.0.2:80": ""})
}

func TestTokenAndTLS(t *testing.T) {
	t.Parallel()
	files, err := certs.Write(t.TempDir())
	require.NoError(t, err)
	https := testenv.FreePort(t)
	consul := testenv.StartConsul(t, `acl { enabled = true, default_policy = "deny", tokens { master = "root", agent = "root" } }`,
		fmt.Sprintf("ports { https = %d }\ncert_file = %q\nkey_file = %q\nca_file = %q\nverify_incoming_https = true", https, files.Cert, files.Key, files.CA))
	admin, err := api.NewClient(&api.Config{Address: consul.Address, Token: "root"})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, _, err := admin.ACL().PolicyCreate(&api.ACLPolicy{Name: "read", Rules: `service_prefix "" { policy = "read" } node_prefix "" { policy = "read" }`}, nil)
		return err == nil
	}, time.Minute, 20*time.Millisecond)
	token, _, err := admin.ACL().TokenCreate(&api.ACLToken{Policies: []*api.ACLLink{{Name: "read"}}}, nil)
	require.NoError(t, err)
	register(t, admin, "a", "10.0.0.1", api.AgentService{Service: "web"}, api.HealthPassing)

	config := consulwatch.Config{
		Address: fmt.Sprint("127.0.0.1:", https), TLS: api.TLSConfig{Address: certs.MemberName, CAFile: files.CA, CertFile: files.Cert, KeyFile: files.Key},
	}
	anonymous := run(t, config)
	config.Token = token.SecretID
	says(t, run(t, config), map[string]string{"10.0.0.1:9": "web[healthy]"})
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.ErrorContains(t, anonymous.Err(), "service:read") }, time.Minute, 20*time.Millisecond)
}
