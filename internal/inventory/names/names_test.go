package names_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/names"
)

func TestOneNodeForOneService(t *testing.T) {
	declared, err := inventory.Parse("inventory.csv", []byte(`address,service,kind,aliases
10.0.0.1,checkout,,checkout-svc
10.0.0.2,Cart,,
10.0.0.3,orders,,
10.0.0.4,web,,
10.0.0.5,cache,database,
`))
	require.NoError(t, err)
	const service = topology.Service
	matched := names.New(&names.Seen{Inventory: declared, Nodes: [calls.Layers]map[string]topology.Kind{
		calls.Network: {"shop/search": service},
		calls.IPC: {
			"shop/checkout-svc": service, "shop/web": service, "staging/web": service, "shop/stock": service, "shop/cache": service,
			"a/mail": service, "b/mail": service, "stock.shop.svc.cluster.local": topology.External, "api.example.com": topology.External,
		},
		calls.Trace: {"checkout-svc": service, "cart": service, "search": service, "stock": service, "mail": service, "kafka/orders": topology.Queue},
	}})
	for name, id := range map[string]string{
		"checkout-svc": "checkout", "shop/checkout-svc": "checkout", "cart": "Cart", "search": "shop/search", "stock": "shop/stock",
		"stock.shop.svc.cluster.local": "shop/stock", "api.example.com": "api.example.com",
		// These could be either of two services, or are no service.
		"shop/web": "shop/web", "staging/web": "staging/web", "mail": "mail", "kafka/orders": "kafka/orders",
	} {
		require.Equal(t, id, matched.ID(name), name)
	}
	require.Equal(t, calls.Node(topology.Database, "cache"), matched.Node(calls.Node(service, "shop/cache")))
	require.Equal(t, calls.Node(service, "shop/stock"), matched.Node(calls.Node(topology.External, "stock.shop.svc.cluster.local")))
	require.ElementsMatch(t, []string{"shop/stock", "stock.shop.svc.cluster.local"}, matched.Stored(calls.IPC, []string{"shop/stock"}))
}

func TestACallToANameThatIsNotYetListedIsNoEdge(t *testing.T) {
	declared, err := inventory.Load()
	require.NoError(t, err)
	dialled := calls.Mention{Name: "10.0.0.7", Way: calls.Host, Port: 3006}.String()
	seen := &names.Seen{Inventory: declared}
	seen.Nodes[calls.Trace] = map[string]topology.Kind{"payments": topology.Service, "fraud": topology.Service}
	seen.Bindings[calls.Trace] = []calls.Binding{{Relation: calls.Answers, Name: dialled, Service: "fraud"}}
	waiting := calls.Key{Caller: calls.Node(topology.Service, "payments"), Callee: calls.Node(topology.Address, dialled), Inferred: true}
	_, isCall := names.New(seen).Rename(waiting)
	require.False(t, isCall)

	seen.Nodes[calls.Trace][dialled] = topology.Address
	key, isCall := names.New(seen).Rename(waiting)
	require.True(t, isCall)
	require.Equal(t, "fraud", key.Callee.Name())
}
