package inventory_test

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

func eni(id, vpc, addr, more string) string {
	return fmt.Sprintf(`{"NetworkInterfaceId": %q, "VpcId": %q, "AvailabilityZone": "eu-1a", "PrivateIpAddress": %q, %s}`, id, vpc, addr, more)
}

func listing(interfaces ...string) string {
	return "{\"NetworkInterfaces\": [\n" + strings.Join(interfaces, ",\n") + "]}"
}

func tagged(name string) string { return `"TagSet": [{"Key": "Name", "Value": "` + name + `"}]` }

func described(h *inventory.Holder) string {
	if h == nil {
		return ""
	}
	return h.Service + " " + h.Kind.String()
}

func TestAWSNames(t *testing.T) {
	for _, c := range [][2]string{
		{`"Description": "ELB app/shop/50dc6c49"`, "shop load_balancer"},
		{`"Description": "ELB net/shop/50dc6c49", "InterfaceType": "network_load_balancer"`, "shop load_balancer"},
		{`"Description": "ELB old-shop"`, "old-shop load_balancer"},
		{`"Description": "ELB gwy/wall/50dc6c49", "InterfaceType": "gateway_load_balancer"`, "gwlb-wall transit_gateway"},
		{`"Description": "ELB tester", "Attachment": {"InstanceId": "i-1"}`, "i-1 service"},
		{`"Description": "Interface for NAT Gateway nat-0a", "InterfaceType": "natGateway"`, "nat-0a nat_gateway"},
		{`"InterfaceType": "nat_gateway"`, "nat-eni-1 nat_gateway"},
		{`"Description": "Network Interface for Transit Gateway Attachment tgw-attach-0a"`, "tgw-attach-0a transit_gateway"},
		{`"Description": "VPC Endpoint Interface vpce-0a", "InterfaceType": "vpc_endpoint"`, "vpce-0a external"},
		{`"Description": "RDSNetworkInterface"`, "rds-eni-1 database"},
		{`"Description": "RDSNetworkInterface", ` + tagged("orders"), "orders database"},
		{`"Description": "ElastiCache carts-0001-002"`, "elasticache-carts database"},
		{`"Description": "EFS mount target for fs-0a (fsmt-0b)"`, "efs-fs-0a database"},
		{`"Description": "AWS Lambda VPC ENI-resize-0a1b2c3d-0000-1111-2222-0123456789ab", "InterfaceType": "lambda"`, "lambda-resize service"},
		{`"Description": "arn:aws:ecs:eu-1:1:attachment/0a"`, "ecs-task-0a service"},
		{`"Description": "arn:aws:ecs:eu-1:1:attachment/0a", "TagSet": [{"Key": "aws:ecs:serviceName", "Value": "cart"}]`, "cart service"},
		{`"TagSet": [{"Key": "Name", "Value": "web-3"}, {"Key": "Service", "Value": "web"}]`, "web service"},
		{`"Attachment": {"InstanceId": "i-1"}, ` + tagged("internet"), "i-1 service"},
		{`"Status": "available"`, "eni-1 service"},
	} {
		assert.Equal(t, c[1], described(holder(parse(t, listing(eni("eni-1", "vpc-a", "10.0.0.1", c[0]))), "10.0.0.1", "")), c[0])
	}
}

func TestAWSIndexesEveryAddress(t *testing.T) {
	inv := parse(t, `{"data": `+listing(eni("eni-1", "vpc-a", "10.0.0.1", tagged("web")+`,
		"PrivateIpAddresses": [{"PrivateIpAddress": "10.0.0.1"}, {"PrivateIpAddress": "10.0.0.2", "Association": {"PublicIp": "203.0.113.1"}}],
		"Ipv6Addresses": [{"Ipv6Address": "2001:db8::1"}], "Ipv4Prefixes": [{"Ipv4Prefix": "10.0.1.16/28"}]`))+"}")
	for _, addr := range []string{"10.0.0.1", "10.0.0.2", "203.0.113.1", "2001:db8::1", "10.0.1.20"} {
		assert.Equal(t, &inventory.Holder{Service: "web", Zone: "eu-1a", Network: "vpc-a"}, holder(inv, addr, "vpc-a"), addr)
	}
	assert.Equal(t, "web", nameOf(holder(inv, "203.0.113.1", "vpc-elsewhere")))
	assert.Equal(t, map[string][]string{"zone": {"eu-1a"}, "network": {"vpc-a"}}, inv.Service("web").Properties)

	asYAML := parse(t, "NetworkInterfaces:\n- NetworkInterfaceId: eni-1\n  PrivateIpAddress: 10.0.0.1\n  Description: ELB shop\n")
	assert.Equal(t, "shop load_balancer", described(holder(asYAML, "10.0.0.1", "")))
}

func TestAWSKeepsNamesakesApart(t *testing.T) {
	balancer := eni("eni-1", "vpc-a", "10.0.0.1", `"Description": "ELB app/web/1"`)
	for _, other := range []string{
		listing(eni("eni-2", "vpc-a", "10.0.0.2", tagged("web"))),
		listing(eni("eni-2", "vpc-b", "10.0.0.2", `"Description": "ELB app/web/2"`)),
		"address,service\n10.0.0.2,web",
	} {
		inv := parse(t, listing(balancer), other)
		assert.Equal(t, "app/web/1 load_balancer", described(holder(inv, "10.0.0.1", "")))
		assert.Len(t, inv.Services(), 2)
	}
	inv := parse(t, listing(balancer), "service,routes\nweb,443=shop")
	assert.Equal(t, map[uint16]string{443: "shop"}, inv.Service("web").Routes)
}

func TestHandWrittenNamesWin(t *testing.T) {
	aws := listing(eni("eni-1", "vpc-a", "10.0.0.1", `"Description": "ELB app/x/1", "Association": {"PublicIp": "203.0.113.1"}`))
	for _, written := range []string{"address,service\n10.0.0.1,edge", "address,service,network\n10.0.0.1,edge,vpc-a"} {
		for _, inv := range []*inventory.Inventory{parse(t, aws, written), parse(t, written, aws)} {
			want := &inventory.Holder{Service: "edge", Kind: topology.LoadBalancer, Zone: "eu-1a", Network: "vpc-a"}
			assert.Equal(t, want, holder(inv, "10.0.0.1", "vpc-a"))
			assert.Equal(t, want, holder(inv, "10.0.0.1", ""))
			assert.Equal(t, want, holder(inv, "203.0.113.1", ""))
			assert.Nil(t, inv.Service("x"))
		}
	}
	assert.Equal(t, "shop service", described(holder(parse(t, aws, "address,service\n10.0.0.1 10.0.0.2,shop"), "10.0.0.1", "")))
	assert.Equal(t, "x load_balancer", described(holder(parse(t, aws, "address,service\n10.0.0.0/24,range"), "10.0.0.1", "")))

	inv := parse(t, aws, "address,service,until\n10.0.0.1,before,2020-01-01")
	past, _, _ := inv.Lookup(netip.MustParseAddr("10.0.0.1"), "vpc-a", 0)
	assert.Equal(t, "before service", described(past))
	assert.Equal(t, "x load_balancer", described(holder(inv, "10.0.0.1", "vpc-a")))
	assert.Equal(t, []string{"x"}, inv.HoldersOf(netip.MustParseAddr("203.0.113.1")))
}

func TestNetworkOf(t *testing.T) {
	first := eni("eni-1", "vpc-a", "10.0.0.1", tagged("a"))
	observer := flow.ObserverID([]byte("eni-1"))
	assert.Empty(t, parse(t, listing(first, eni("eni-2", "vpc-b", "10.0.0.2", tagged("b")))).NetworkOf(observer))
	inv := parse(t, listing(first, eni("eni-2", "vpc-b", "10.0.0.1", tagged("b"))))
	assert.Equal(t, "vpc-a", inv.NetworkOf(observer))
	assert.Empty(t, inv.NetworkOf(flow.ObserverID([]byte("eni-3"))))

	_, err := inventory.Parse("f", []byte(listing(first, eni("eni-2", "vpc-a", "10.0.0.1", tagged("b")))))
	assert.ErrorContains(t, err, `f:3: 10.0.0.1 in "vpc-a" is held by "b" here and by "a" at f:2`)
}

func TestPublicSamples(t *testing.T) {
	const dir = "../../../shared/samples/aws-eni"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no samples")
	}
	for file, holders := range map[string]map[string]string{
		"nlb.json":         {"10.1.1.237": "test-lb load_balancer", "10.1.20.123": "test-lb load_balancer", "3.17.39.193": "i-0c8ce8bbdd98cc4e8 service"},
		"nat-gateway.json": {"10.1.250.210": "nat-07ab4846da51f4612 nat_gateway", "3.135.127.225": "nat-07ab4846da51f4612 nat_gateway"},
		"transit-gateway.json": {
			"10.10.10.132": "tgw-attach-07f5ec59e9f540021 transit_gateway", "192.168.1.95": "tgw-attach-0ae2696617bb06fb4 transit_gateway",
		},
		"classic-elb-rds.placebo.json": {"172.31.1.181": "test-load-balancer load_balancer", "172.31.23.100": "rds-eni-794e5a04 database"},
		"ecs-task.json":                {"3.80.3.41": "ecs-task-ed8fed01-82d0-4bf6-86cf-fe3115c23ab8 service"},
	} {
		inv, err := inventory.Load(filepath.Join(dir, file))
		require.NoError(t, err)
		for addr, want := range holders {
			assert.Equal(t, want, described(holder(inv, addr, "")), file)
		}
	}
}
