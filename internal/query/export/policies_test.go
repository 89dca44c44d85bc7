package export

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func pods(id string, podLabels ...string) *inventory.Service {
	return &inventory.Service{Name: id, Properties: map[string][]string{"pod_labels": podLabels, "protocol": {"tcp"}}}
}

func shop() []*inventory.Service {
	onHost := pods("ops/exporter", "app=exporter")
	onHost.Properties["host_network"] = []string{"true"}
	return []*inventory.Service{
		pods("shop/web", "app=web,version=1,track=a", "app=web,version=2,track=b"), pods("shop/cart", "app=cart"), pods("pay/api", "app=api"), onHost,
		pods("kube-system/dns", "k8s-app=kube-dns"), pods("shop/wide", "team=x"), pods("shop/narrow", "team=x,app=narrow"),
		{Name: "shop/both.svc", Kind: topology.LoadBalancer, Routes: map[uint16]string{80: "shop/cart", 81: "pay/api"}},
		{Name: "shop/empty.svc", Kind: topology.LoadBalancer},
		{Name: "rds", Properties: map[string][]string{"cidr": {"10.9.0.7/24"}, "protocol": {"TCP"}}},
	}
}

// hopsOf reads lines of caller, callee and port.
func hopsOf(lines ...string) *servicemap.Map {
	m := &servicemap.Map{}
	for _, line := range lines {
		edge := servicemap.Edge{Ports: []int{0}, Network: &servicemap.Traffic{}}
		_, _ = fmt.Sscan(line, &edge.Source, &edge.Target, &edge.Ports[0])
		m.Edges = append(m.Edges, edge)
		m.Nodes = append(m.Nodes, servicemap.Node{ID: edge.Source}, servicemap.Node{ID: edge.Target})
	}
	return m
}

// spell gives a line for each rule, but for that of DNS, and for each limitation.
func spell(d *Drafts) (lines []string) {
	for _, policy := range d.Policies {
		for way, rules := range [][]policyRule{policy.Spec.Ingress, policy.Spec.Egress[:max(len(policy.Spec.Egress)-1, 0)]} {
			for _, rule := range rules {
				line := fmt.Sprint(labels.Set(policy.Spec.PodSelector.MatchLabels), []string{" <- ", " -> "}[way])
				for _, peer := range slices.Concat(rule.From, rule.To) {
					if peer.IPBlock != nil {
						line += peer.IPBlock.CIDR + " "
					} else {
						line += labels.Set(peer.PodSelector.MatchLabels).String() + " "
					}
				}
				lines = append(lines, line+fmt.Sprint(rule.Ports))
			}
		}
	}
	for _, l := range d.Limitations {
		lines = append(lines, l.Effect+" "+l.Workload+" "+l.Detail)
	}
	return lines
}

func TestPolicies(t *testing.T) {
	for name, c := range map[string]struct{ hops, want, unwanted []string }{
		"direct": {
			hops: []string{"shop/web pay/api 8080"},
			want: []string{"app=web -> app=api [{TCP 8080}]", "app=api <- app=web [{TCP 8080}]", "unprotected pay/api egress to anywhere stays open"},
		},
		"a Service's own port is never that of its pods": {
			hops:     []string{"shop/web shop/both.svc 80", "shop/both.svc shop/cart 8080"},
			want:     []string{"app=web -> app=cart [{TCP 8080}]", "app=cart <- app=web [{TCP 8080}]"},
			unwanted: []string{"app=api", " 80}"},
		},
		"the port behind a Service was not seen": {
			hops: []string{"shop/web shop/both.svc 81"},
			want: []string{"app=web -> app=api []", "app=api <- app=web []", "wider shop/web egress to pay/api is allowed on any port"},
		},
		"nothing is known behind a Service": {
			hops: []string{"shop/web shop/empty.svc 80", "shop/web pay/api 1"}, want: []string{"unprotected shop/web egress to anywhere stays open"}, unwanted: []string{"app=web ->"},
		},
		"a Service is entered from outside": {
			hops: []string{"internet shop/both.svc 80", "shop/both.svc shop/cart 8080"}, want: []string{"app=cart <- [{TCP 8080}]", "wider shop/cart ingress from anywhere"},
		},
		"outside the cluster": {
			hops: []string{"shop/web rds 5432", "shop/web internet 443", "shop/web 10.1.1.1 25", "shop/web mainframe 23", "shop/web ops/exporter 9100"},
			want: []string{
				"app=web -> 10.9.0.0/24 [{TCP 5432}]", "app=web -> 0.0.0.0/0 ::/0 [{TCP 443} {UDP 443}]", "app=web -> 10.1.1.1/32 [", "fragile shop/web egress to 10.1.1.1",
				"app=web -> [{TCP 23} {UDP 23}]", "app=web -> [{TCP 9100}]", "unprotected ops/exporter no policy: policies do not apply",
			},
		},
		"what would be blocked": {
			hops: []string{"node/n1 shop/web 80", "internet shop/web 0", "pay/api shop/web 80"},
			want: []string{"blocked shop/web ingress from node/n1", "blocked shop/web ingress from internet has no port"}, unwanted: []string{"0.0.0.0/0"},
		},
		"no policy cuts off other pods": {
			hops:     []string{"shop/wide kube-system/dns 53", "shop/unlabelled shop/wide 80"},
			want:     []string{"shop/wide no policy: its labels also select the pods of shop/narrow", "kube-system/dns no policy", "shop/unlabelled no policy: its property pod_labels"},
			unwanted: []string{"->", "<-"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.Join(spell(Policies(hopsOf(c.hops...), shop(), nil)), "\n")
			for _, want := range c.want {
				assert.Contains(t, text, want)
			}
			for _, unwanted := range c.unwanted {
				assert.NotContains(t, text, unwanted)
			}
		})
	}
}

func TestAPolicyOnEgressAllowsDNS(t *testing.T) {
	policies := Policies(hopsOf("shop/web pay/api 8080"), shop(), []string{"shop"}).Policies
	require.Len(t, policies, 1)
	assert.Contains(t, policies[0].Spec.Egress, policyRule{Ports: []policyPort{{"TCP", 53}, {"UDP", 53}}})
}

func TestNamesStayTextInPolicies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := "shop/" + anyName().Draw(t, "name")
		peer := anyName().Draw(t, "peer")
		hops := &servicemap.Map{Nodes: []servicemap.Node{{ID: peer}}, Edges: []servicemap.Edge{{Source: id, Target: peer, Ports: []int{80}, Network: &servicemap.Traffic{}}}}
		var text bytes.Buffer
		require.NoError(t, Policies(hops, []*inventory.Service{pods(id, "on=no,y=1e3")}, nil).WriteYAML(&text))
		policies := documents[NetworkPolicy](t, &text)
		require.Len(t, policies, 1)
		require.Regexp(t, dnsLabel, strings.TrimPrefix(policies[0].Metadata.Name, "svcmap-"))
		require.EqualValues(t, validText(id), policies[0].Metadata.Annotations["svcmap/id"])
	})
}
