package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

type field uint8

const (
	propertyField field = iota
	addressField
	serviceField
	kindField
	fromField
	untilField
	portsField
	routesField
	networkField
	aliasesField
)

// The properties that holders carry too.
const (
	zoneProperty    = "zone"
	networkProperty = "network"
)

// column is a CSV column, or a key in JSON or YAML.
type column struct {
	name  string
	field field
}

func columnNamed(name string) column {
	c := column{name: strings.ToLower(strings.TrimSpace(name))}
	switch squeeze(c.name) {
	case "address", "addresses", "ip", "ipaddress", "cidr":
		c.field = addressField
	case "service", "servicename":
		c.field = serviceField
	case "kind":
		c.field = kindField
	case "from":
		c.field = fromField
	case "until":
		c.field = untilField
	case "ports", "port":
		c.field = portsField
	case "routes", "route":
		c.field = routesField
	case "network":
		c.field = networkField
	case "aliases", "alias":
		c.field = aliasesField
	}
	return c
}

type property struct{ name, value string }

type route struct {
	port   uint16
	target string
}

// row is one entry of a hand-written file, in any format.
type row struct {
	span
	service, network string
	kind             topology.Kind
	prefixes         []netip.Prefix
	listeners        []listener
	ports            []uint16
	routes           []route
	aliases          []string
	properties       []property
	// given has a bit for each field that is not blank.
	given uint16
}

func (r *row) has(f field) bool { return r.given&(1<<f) != 0 }

// reset empties the row and keeps its memory.
func (r *row) reset() {
	r.span = always()
	r.service = ""
	r.network = ""
	r.given = 0
	r.prefixes = r.prefixes[:0]
	r.listeners = r.listeners[:0]
	r.ports = r.ports[:0]
	r.routes = r.routes[:0]
	r.aliases = r.aliases[:0]
	r.properties = r.properties[:0]
}

// set gives a field its value, or one more value if it is a list.
func (r *row) set(c column, value string) error {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	if err := r.parse(c, value); err != nil {
		return fmt.Errorf("%s %s: %w", printable(c.name), quote(value), err)
	}
	r.given |= 1 << c.field
	return nil
}

func (r *row) parse(c column, value string) (err error) {
	const single = 1<<serviceField | 1<<kindField | 1<<fromField | 1<<untilField | 1<<networkField
	if r.given&single&(1<<c.field) != 0 {
		return errors.New("the row already has one")
	}
	switch c.field {
	case addressField:
		err = r.addAddresses(value)
	case serviceField:
		r.service = value
		err = checkServiceName(value)
	case kindField:
		r.kind, err = parseKind(value)
	case fromField:
		r.from, err = parseTime(value)
	case untilField:
		r.until, err = parseTime(value)
	case portsField:
		r.ports, err = appendEach(r.ports, value, parsePort)
	case routesField:
		r.routes, err = appendRoutes(r.routes, value)
	case networkField:
		r.network = value
		err = checkName(value)
	case aliasesField:
		r.aliases, err = appendEach(r.aliases, value, func(alias string) (string, error) { return alias, checkServiceName(alias) })
	case propertyField:
		r.properties = append(r.properties, property{c.name, value})
		err = checkName(c.name)
	}
	return err
}

// zone is empty unless the row names exactly one.
func (r *row) zone() (zone string) {
	for _, p := range r.properties {
		if p.name == zoneProperty {
			if zone != "" && zone != p.value {
				return ""
			}
			zone = p.value
		}
	}
	return zone
}
