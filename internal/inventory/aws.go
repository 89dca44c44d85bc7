package inventory

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// interfaceIDKey marks an entry as part of the output of `aws ec2 describe-network-interfaces`.
const interfaceIDKey = "NetworkInterfaceId"

// lambdaSharers says who else may be behind a Lambda interface, which bears the name of one function.
const lambdaSharers = "any function with the same subnet and security groups"

// networkInterface is an AWS elastic network interface.
type networkInterface struct {
	id, zone, network string
	zoneID            string
	// from is the earliest that it can have held its addresses, in Unix seconds.
	from       int64
	node       awsNode
	addresses  []interfaceAddress
	properties []property
	origin     origin
}

// interfaceAddress is an address in the VPC, with the public address that maps to it, if there is one.
type interfaceAddress struct {
	private netip.Prefix
	public  netip.Prefix
}

func (b *builder) addInterface(entry object) error {
	tags := tagsOf(entry)
	eni := networkInterface{
		id: textAt(entry, interfaceIDKey), zone: textAt(entry, "AvailabilityZone"), network: textAt(entry, "VpcId"),
		zoneID: textAt(entry, "AvailabilityZoneId"), node: nodeOf(entry, tags), from: earliestHolding(entry), origin: b.at,
	}
	if eni.id == "" {
		return fmt.Errorf("%s is blank", interfaceIDKey)
	}
	for _, name := range []string{eni.node.name, eni.node.uniqueName, eni.zone, eni.zoneID, eni.network} {
		if err := checkName(name); err != nil {
			return fmt.Errorf("interface %s: %s: %w", quote(eni.id), quote(name), err)
		}
	}
	for _, name := range fact.PropertyLabels() {
		eni.properties = append(eni.properties, property{name, tags[name]})
	}
	if strings.EqualFold(textAt(entry, "InterfaceType"), "lambda") {
		eni.properties = append(eni.properties, property{"shared_with", lambdaSharers})
	}
	if err := eni.readAddresses(entry); err != nil {
		return fmt.Errorf("interface %s: %w", quote(eni.id), err)
	}
	b.interfaces = append(b.interfaces, eni)
	return nil
}

// earliestHolding keeps the flows of an address's earlier holders from being given to an instance or a task. A managed
// resource's time of attachment says nothing, since AWS may move its interface.
func earliestHolding(entry object) int64 {
	const slack = 60 // a flow's start may be logged up to a minute early
	isInstance := textAt(entry, "Attachment", "InstanceId") != ""
	isTask := strings.Contains(textAt(entry, "Description"), ":ecs:")
	attached, err := parseTime(textAt(entry, "Attachment", "AttachTime"))
	if err != nil || !isInstance && !isTask {
		return always().from
	}
	return attached - slack
}

func (eni *networkInterface) readAddresses(entry object) error {
	for _, list := range []struct {
		items []any
		key   string
	}{
		{[]any{entry}, "PrivateIpAddress"},
		{[]any{entry}, "Ipv6Address"},
		{listAt(entry, "PrivateIpAddresses"), "PrivateIpAddress"},
		{listAt(entry, "Ipv6Addresses"), "Ipv6Address"},
		{listAt(entry, "Ipv4Prefixes"), "Ipv4Prefix"},
		{listAt(entry, "Ipv6Prefixes"), "Ipv6Prefix"},
	} {
		for _, item := range list.items {
			if err := eni.addAddress(textAt(item, list.key), textAt(item, "Association", "PublicIp")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (eni *networkInterface) addAddress(private, public string) (err error) {
	if private == "" {
		return nil
	}
	var address interfaceAddress
	if address.private, err = parsePrefix(private); err != nil {
		return fmt.Errorf("%s: %w", quote(private), err)
	}
	if public != "" {
		if address.public, err = parsePrefix(public); err != nil {
			return fmt.Errorf("%s: %w", quote(public), err)
		}
	}
	eni.addresses = append(eni.addresses, address)
	return nil
}

// tagsOf has keys in lower case.
func tagsOf(entry object) map[string]string {
	tags := map[string]string{}
	for _, tag := range listAt(entry, "TagSet") {
		tags[strings.ToLower(textAt(tag, "Key"))] = textAt(tag, "Value")
	}
	return tags
}

func textAt(value any, path ...string) string {
	for _, key := range path {
		fields, _ := value.(object)
		value = fields[key]
	}
	return strings.TrimSpace(scalar(value))
}

func listAt(entry object, key string) []any {
	list, _ := entry[key].([]any)
	return list
}
