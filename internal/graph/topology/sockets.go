package topology

import "strconv"

// An observer that names processes knows only those of its own machine. The other end stays an address with a scope, for
// which that machine's observer may give a name. The scope stands in the place of the zone, which no address has.

// CallingScope is that of an address as a caller.
const CallingScope = "\x1f"

// PortScope is that of an address as the callee on a port.
func PortScope(port uint16) string { return CallingScope + strconv.Itoa(int(port)) }

// Reported names a caller whose own machine reports its calls, and by whom each was made. What others saw of them is left out.
const Reported = "\x1freported"

// Scope returns an endpoint's scope, or "".
func (e Endpoint) Scope() string {
	if zone, _ := e.Place(); len(zone) > 0 && zone[0] == CallingScope[0] {
		return zone
	}
	return ""
}

// WithScope returns the endpoint, which has no zone, in a scope or in none.
func (e Endpoint) WithScope(scope string) Endpoint {
	_, network := e.Place()
	return NewEndpoint(e.Kind(), e.Name(), scope, network)
}
