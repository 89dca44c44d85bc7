package servicemap

// What the shares of callers are shares of.
const (
	OfRequests = "requests"
	OfBytes    = "bytes"
)

// CallerShares is each caller's share of a node's traffic, in a few steps of time.
type CallerShares struct {
	Range
	Service string `json:"service"`
	// Measure is OfRequests or OfBytes.
	Measure string `json:"measure"`
	// Steps cover the part of the range that has data.
	Steps []ShareStep `json:"steps"`
	// Total and Remaining count the callers of all pages, and those of them that called in the last step.
	Total     int `json:"total"`
	Remaining int `json:"remaining"`
	// Callers starts with those that called last, and among them with the largest.
	Callers []CallerShare `json:"callers"`
	Status
}

// ShareStep is a step of time, with the sum of the measure over all callers.
type ShareStep struct {
	Range
	Amount uint64 `json:"amount"`
}

// CallerShare is one caller, with a share for each step.
type CallerShare struct {
	Node
	// Inferred is set if none of its calls is certain.
	Inferred bool    `json:"inferred"`
	Shares   []Share `json:"shares"`
}

// Share is a caller's part of one step. It can have called with no amount, where its layer lacks the measure.
type Share struct {
	Called bool    `json:"called"`
	Amount uint64  `json:"amount"`
	Share  float64 `json:"share"`
	// UncertainRequests is how far an Amount of requests may be off.
	UncertainRequests uint64 `json:"uncertain_requests,omitempty"`
}

// Extend adds the next page.
func (s *CallerShares) Extend(next *CallerShares) { s.Callers = append(s.Callers, next.Callers...) }
