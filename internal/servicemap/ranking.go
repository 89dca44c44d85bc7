package servicemap

// ServiceRanking lists nodes with the calls to them, in some order.
type ServiceRanking struct {
	Range
	Services []RankedService `json:"services"`
	// Total counts those on all pages.
	Total int `json:"total"`
	Status
}

// RankedService is a node, and the sums of the edges to it.
type RankedService struct {
	Node
	// Callers counts the other nodes that call it, and InferredCallers those of them whose edges are inferred.
	Callers         int `json:"callers"`
	InferredCallers int `json:"inferred_callers"`
	// ErrorRate is that of the layer that saw most errors.
	ErrorRate float64 `json:"error_rate"`
	// A layer's block is present where it saw calls to the node. If the edges hold less than half of the requests
	// that the node itself reports, it has those instead.
	Network *Traffic `json:"network,omitempty"`
	IPC     *Calls   `json:"ipc,omitempty"`
	Trace   *Calls   `json:"trace,omitempty"`
}

// Calls returns the blocks of the call layers.
func (s *RankedService) Calls() CallBlocks { return CallBlocks{s.IPC, s.Trace} }
