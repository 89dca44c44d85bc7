package flow

// Doubts is a set of things that the input cannot decide. The values are stored.
type Doubts uint16

// The doubts.
const (
	// CloseHighPorts is a direction that rests on the lower of two ports, either of which a caller could have drawn.
	CloseHighPorts Doubts = 1 << iota
	// UnknownRate is counts of sampled packets, with no rate to multiply them by.
	UnknownRate
	// RoutersOverlap is traffic of several routers, of which it is open how much they share.
	RoutersOverlap
	// RepeatsEstimated is traffic that was logged more than once, in a share that only a sample shows.
	RepeatsEstimated
	// RepeatOrReuse is records that are either one connection logged twice, or two connections from one port.
	RepeatOrReuse
	// ServiceAndPod is traffic with a Kubernetes Service, which is logged again with some pod.
	ServiceAndPod
	// KeptClientAddress is traffic through a balancer that the backend may have logged as a direct call.
	KeptClientAddress
	// SeveralGateways is traffic that more than one gateway may have carried.
	SeveralGateways
	// SampledRecords is counts from a log that may discard a share of its records, and does not say which share.
	SampledRecords
	// ObserversEnd is traffic that was counted for one end before other records put its observer's address in doubt.
	ObserversEnd
)
