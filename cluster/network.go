package cluster

import "time"

// NetworkConfig makes a member one of several.
type NetworkConfig struct {
	// Consul is the agent's address: host:port, or an http:// or https:// URL.
	Consul string
	// ConsulToken is an ACL token that may write the service Name and read nodes.
	ConsulToken string
	// ConsulTLS secures the connection to Consul.
	ConsulTLS TLSFiles
	// Name is the Consul service that members register as. The default is "svcmap".
	Name string
	// Listen is the host:port for other members. The default is a free port on loopback.
	Listen string
	// Advertise is the host, or host:port, at which others reach this member. The default is Listen.
	Advertise string
	// TLS authenticates members to each other. It is required unless Listen is on loopback.
	TLS TLSFiles
	// TTL is how long a member may go without reaching Consul. The default is 3 seconds.
	TTL time.Duration
}

// TLSFiles names PEM files.
type TLSFiles struct {
	Cert, Key, CA string
}
