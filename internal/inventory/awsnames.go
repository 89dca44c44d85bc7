package inventory

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// awsNode is the resource that an interface belongs to.
type awsNode struct {
	name string
	// uniqueName is the same for all interfaces of the resource, and is used where something else has its name.
	uniqueName string
	kind       topology.Kind
}

// awsRule recognises a managed resource by its InterfaceType or its Description.
type awsRule struct {
	interfaceType string
	// description's first group, if it has one, names the resource.
	description *regexp.Regexp
	// family is put before names that do not say what they are.
	family string
	kind   topology.Kind
}

var awsRules = sync.OnceValue(func() []awsRule {
	rule := func(interfaceType, description, family string, kind topology.Kind) awsRule {
		return awsRule{interfaceType, regexp.MustCompile("^(?:" + description + ")$"), family, kind}
	}
	const uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	return []awsRule{
		rule("natgateway", `Interface for NAT Gateway (\S+)`, "nat", topology.NATGateway),
		rule("transitgateway", `Network Interface for Transit Gateway Attachment (\S+)`, "tgw", topology.TransitGateway),
		rule("vpcendpoint", `VPC Endpoint Interface (\S+)`, "vpce", topology.External),
		// These two pass packets on unchanged, as a transit gateway does.
		rule("gatewayloadbalancerendpoint", `VPC Endpoint Interface (\S+)`, "vpce", topology.TransitGateway),
		rule("gatewayloadbalancer", `ELB gwy/([^/]+)/\w+`, "gwlb", topology.TransitGateway),
		rule("networkloadbalancer", `ELB (?:app|net)/([^/]+)/\w+`, "", topology.LoadBalancer),
		rule("loadbalancer", `ELB ([\w-]+)`, "", topology.LoadBalancer),
		rule("apigatewaymanaged", ``, "apigw", topology.APIGateway),
		rule("lambda", `AWS Lambda VPC ENI[-: ]+(.+?)(?:-`+uuid+`)?`, "lambda", topology.Service),
		rule("", `RDSNetworkInterface`, "rds", topology.Database),
		rule("", `Network interface for DBProxy (\S+)`, "rds-proxy", topology.Proxy),
		rule("", `RedshiftNetworkInterface`, "redshift", topology.Database),
		rule("", `ElastiCache[ +](\S+?)(?:-\d{4})?(?:-\d{3})?`, "elasticache", topology.Database),
		rule("", `ES ([\w-]+)`, "opensearch", topology.Database),
		rule("efs", `EFS mount target for (\S+).*`, "efs", topology.Database),
		rule("", `.*Amazon MSK network interface for cluster \S*?cluster/([^/]+)/.*`, "msk", topology.Queue),
		rule("", `Amazon EKS (\S+)`, "eks", topology.Service),
		rule("", `arn:aws[\w-]*:ecs:\S+:attachment/(\S+)`, "ecs-task", topology.Service),
	}
})

func nodeOf(entry object, tags map[string]string) awsNode {
	id := textAt(entry, interfaceIDKey)
	description := textAt(entry, "Description")
	instance := textAt(entry, "Attachment", "InstanceId")
	rule, found := ruleFor(squeeze(textAt(entry, "InterfaceType")), description, instance != "")
	if !found {
		name := cmp.Or(nameFromTags(tags), instance, id)
		return awsNode{name, name, topology.Service}
	}
	resource := id
	if match := rule.description.FindStringSubmatch(description); len(match) > 1 {
		resource = match[1]
	}
	name := resource
	if rule.family != "" && !strings.HasPrefix(name, rule.family+"-") {
		name = rule.family + "-" + name
	}
	switch {
	case rule.kind == topology.Service:
		name = cmp.Or(nameFromTags(tags), name)
		return awsNode{name, name, rule.kind}
	case resource == id:
		// Nothing says which interfaces are one resource, unless tags do.
		tagged := cmp.Or(nameFromTags(tags), id)
		return awsNode{cmp.Or(nameFromTags(tags), name), cmp.Or(rule.family, "elb") + "-" + tagged, rule.kind}
	case rule.kind == topology.LoadBalancer && strings.Contains(description, "/"):
		return awsNode{name, strings.TrimPrefix(description, "ELB "), rule.kind}
	}
	return awsNode{name, textAt(entry, "VpcId") + "/" + name, rule.kind}
}

// ruleFor trusts the type first. A description is free text, so that of an instance's interface proves nothing.
func ruleFor(interfaceType, description string, onInstance bool) (awsRule, bool) {
	for _, rule := range awsRules() {
		if interfaceType != "" && rule.interfaceType == interfaceType {
			return rule, true
		}
	}
	for _, rule := range awsRules() {
		if description != "" && (!onInstance || rule.family == "ecs-task") && rule.description.MatchString(description) {
			return rule, true
		}
	}
	return awsRule{}, false
}

func nameFromTags(tags map[string]string) string {
	for _, key := range []string{"service", "aws:ecs:servicename", "app", "application", "name"} {
		if name := tags[key]; name != "" && checkServiceName(name) == nil {
			return name
		}
	}
	return ""
}
