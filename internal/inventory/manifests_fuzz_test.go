package inventory_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory"
)

// Pods and entities meet only when both are given, which one file of FuzzParse seldom does.
func FuzzClusterWithCatalog(f *testing.F) {
	f.Add(shopYAML, catalogYAML)
	f.Add(kubeList(podJSON("web", "10.1.0.1", 1, "")), `{"apiVersion": "backstage.io/v1", "kind": "Component", "metadata": {"name": "web"}, "spec": {"owner": "a"}}`)
	f.Fuzz(func(t *testing.T, cluster, catalog string) {
		inv, err := inventory.Combine(inventory.File{Name: "a", Content: []byte(cluster)}, inventory.File{Name: "b", Content: []byte(catalog)})
		if err != nil {
			require.NotContains(t, err.Error(), "\x1b")
			return
		}
		for id := range inv.Properties() {
			require.NotEmpty(t, id)
		}
		for _, address := range []string{"10.0.0.1", "10.1.0.1", "10.1.0.2", "10.96.0.1", "10.9.0.1"} {
			if h, _, _ := inv.Lookup(netip.MustParseAddr(address), "", 1_800_000_000); h != nil {
				require.NotNil(t, inv.Service(h.Service), h.Service)
				require.NotRegexp(t, `\p{Cc}`, h.Service)
			}
		}
	})
}
