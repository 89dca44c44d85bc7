package topology

const (
	// FirstUnprivilegedPort is the lowest port from which balancers and NAT gateways call.
	FirstUnprivilegedPort = 1024
	// FirstRarePort is the lowest port from which up few servers listen.
	FirstRarePort = 10000
	// FirstEphemeralPort is the lowest port from which most hosts call.
	FirstEphemeralPort = 32768
)

// ProvingPorts is how many partners show plainly that a port listens. A source may stop keeping them apart from then on.
const ProvingPorts = 24
