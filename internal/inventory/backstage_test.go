package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const catalogYAML = `# Nothing but a comment comes first.
---
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: Storefront, annotations: {backstage.io/kubernetes-id: storefront}}
spec: {owner: "Group:default/Sales", system: selling, lifecycle: production}
---
apiVersion: backstage.io/v1alpha1
kind: Resource
metadata: {name: orders, annotations: {backstage.io/kubernetes-label-selector: "app in (db, other)"}}
spec: {owner: data/admins}
---
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: dns, annotations: {backstage.io/kubernetes-namespace: elsewhere}}
spec: {owner: network}
---
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: Billing}
spec: {owner: finance, system: "system:default/selling"}
---
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: etcd, namespace: one}
spec: {owner: a}
---
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: etcd, namespace: two}
spec: {owner: b}
---
apiVersion: backstage.io/v1alpha1
kind: API
metadata: {name: web}
spec: {owner: nobody, definition: {$text: "https://example.com/schema"}}
---
apiVersion: backstage.io/v1alpha1
kind: System
metadata: {name: selling}
spec: {owner: sales, domain: commerce}
`

func TestBackstageDescribesNodes(t *testing.T) {
	inv := parse(t, catalogYAML, shopYAML, catalogYAML, "address,service,owner\n10.5.0.1,billing,mine")
	properties := inv.Properties()
	assert.Equal(t, map[string][]string{
		"owner": {"sales"}, "system": {"selling"}, "domain": {"commerce"}, "lifecycle": {"production"}, "namespace": {"shop"}, "team": {"front"},
		"pod_labels": {"app=web,backstage.io/kubernetes-id=storefront,team=front"},
	}, properties["shop/web"], "by id")
	assert.Equal(t, []string{"data/admins"}, properties["shop/db"]["owner"], "by selector")
	assert.Equal(t, map[string][]string{"owner": {"mine"}, "system": {"selling"}, "domain": {"commerce"}}, properties["billing"], "by name")
	assert.NotContains(t, properties["infra/dns"], "owner", "another namespace")
	assert.NotContains(t, properties["infra/etcd"], "owner", "ambiguous")
	assert.Equal(t, []string{"network"}, properties["elsewhere/dns"]["owner"], "for a node that only records name")
	assert.NotContains(t, properties, "Storefront")
	assert.Nil(t, inv.Service("elsewhere/dns"))
}

func TestBackstageSamples(t *testing.T) {
	assert.Equal(t, map[string]map[string][]string{"backstage-demo": {"owner": {"backstage/maintainers"}, "lifecycle": {"experimental"}}},
		sample(t, "backstage/backstage-demo.yaml").Properties())
	large := sample(t, "backstage/bsv-large-catalog.yaml").Properties()
	assert.Len(t, large, 65+20)
	assert.Equal(t, map[string][]string{
		"owner": {"platform-team"}, "system": {"auth-system"}, "domain": {"platform"}, "lifecycle": {"production"},
	}, large["auth-service"])
	claims := sample(t, "backstage/parasol-claims.yaml").Properties()
	assert.Len(t, claims, 26)
	assert.Equal(t, []string{"claims-engineering"}, claims["fnol-intake-service"]["owner"])
}
