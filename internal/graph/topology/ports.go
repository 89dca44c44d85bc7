package topology

const (
	// FirstUnprivilegedPort is the lowest port from which balancers and NAT gateways call.
	FirstUnprivilegedPort = 1024
	// FirstEphemeralPort is the lowest port from which most hosts call.
	FirstEphemeralPort = 32768
)
