package servicemap

// UnusedServices lists the nodes that nobody called in a range.
type UnusedServices struct {
	Range
	Unused []UnusedService `json:"unused"`
	// Examined counts the nodes that were looked at.
	Examined int `json:"examined"`
	// Observed is the share of the range that lies in no gap.
	Observed float64 `json:"observed"`
	Status
}

// UnusedService is a node that had no callers but probes.
type UnusedService struct {
	Node
	// LastSeen is the last day, in UTC, on which it was called. It is absent if no stored call reached it.
	LastSeen    string   `json:"last_seen,omitempty" format:"date"`
	LastCallers []string `json:"last_callers"`
	// Probes are the callers in the range that were left out as monitoring.
	Probes []string `json:"probes"`
	// Unexplained are intermediaries and Kubernetes nodes that called it with no caller behind them: health checks, or callers that are not logged.
	Unexplained []string `json:"unexplained"`
	// StillCalls counts the nodes that it called in the range, as a scheduled job does.
	StillCalls int `json:"still_calls"`
}

// Extend adds the items of the next page.
func (u *UnusedServices) Extend(next *UnusedServices) { u.Unused = append(u.Unused, next.Unused...) }

// TransferCost is the traffic that crossed zones or NAT gateways.
type TransferCost struct {
	Range
	Prices Prices `json:"prices"`
	// SameZone, CrossZone and UnknownZone add up to all the hops that stay inside. NAT overlaps with them.
	SameZone    Charge `json:"same_zone"`
	CrossZone   Charge `json:"cross_zone"`
	UnknownZone Charge `json:"unknown_zone"`
	NAT         Charge `json:"nat"`
	// Cost is that of CrossZone and NAT.
	Cost float64 `json:"cost"`
	// Hops has the dearest first, and leaves out those that are known to be free.
	Hops []PricedHop `json:"hops"`
	Status
}

// Prices are for 2^30 bytes, in any one currency.
type Prices struct {
	CrossZone float64 `json:"cross_zone"`
	NAT       float64 `json:"nat"`
}

// Charge is some bytes, and what they are known to cost.
type Charge struct {
	Bytes uint64  `json:"bytes"`
	Cost  float64 `json:"cost"`
}

// The values of PricedHop.Crossing.
const (
	SameZone    = "same_zone"
	CrossZone   = "cross_zone"
	UnknownZone = "unknown_zone"
	Outside     = "outside"
)

// PricedHop is both directions of the traffic from a node in one zone to a node in another.
type PricedHop struct {
	Source string `json:"source"`
	Target string `json:"target"`
	// A zone is absent where it is not known.
	SourceZone string `json:"source_zone,omitempty"`
	TargetZone string `json:"target_zone,omitempty"`
	Crossing   string `json:"crossing" enum:"same_zone,cross_zone,unknown_zone,outside"`
	// NAT is set for a hop into a NAT gateway.
	NAT   bool    `json:"nat"`
	Bytes uint64  `json:"bytes"`
	Cost  float64 `json:"cost"`
}

// Extend adds the items of the next page.
func (t *TransferCost) Extend(next *TransferCost) { t.Hops = append(t.Hops, next.Hops...) }
