package status

import "time"

// Cluster is the state of a cluster, as one member finds it. Rates and shares are measured over about a second.
type Cluster struct {
	// AnsweredBy is the address of the member that was asked. An embedded server is "local".
	AnsweredBy string   `json:"answered_by"`
	HeldUpBy   HoldUp   `json:"held_up_by"`
	Members    []Member `json:"members"`
	Topics     []Topic  `json:"kafka"`
	// AsOf is a time before which all that was acknowledged is in the map. It is absent for a moment after the member starts.
	AsOf           *time.Time `json:"as_of,omitempty"`
	LagSeconds     float64    `json:"lag_seconds"`
	WaitingWindows int        `json:"waiting_windows"`
	// HeldLanes lists those with a fault. The others go on.
	HeldLanes []HeldLane `json:"held_up_lanes,omitempty"`
	// StoreError is present when the store does not answer the member that was asked.
	StoreError string `json:"store_error,omitempty"`
	// StoreRefusal is present while the store refuses the new records of any member, and says why.
	StoreRefusal string `json:"store_refusal,omitempty"`
	// StoreRewinds lists those of the last day.
	StoreRewinds []Rewind `json:"store_rewinds,omitempty"`

	phaseSeconds     map[string]float64
	throttledSeconds float64
}

// HoldUp names the stage that keeps the map from being current.
type HoldUp struct {
	Stage  string `json:"stage" doc:"none, consul, member, store, lane, brokers, throttle, source, rounds, or a phase of the rounds"`
	Detail string `json:"detail"`
}

// Member is one process. If it is unreachable, little but its address and the error is known.
type Member struct {
	Address   string `json:"address"`
	Reachable bool   `json:"reachable"`
	Error     string `json:"error,omitempty"`
	URL       string `json:"url,omitempty"`
	// CutOff says that it runs, but hosts nothing, because it and other members cannot reach each other.
	CutOff bool `json:"cut_off,omitempty"`
	// LastSeen is present for one that has left the cluster without draining.
	LastSeen time.Time `json:"last_seen,omitzero"`
	// Cores is the CPU that it uses, and LoadShare its part of all members', from 0 to 1.
	Cores            float64 `json:"cores"`
	LoadShare        float64 `json:"load_share"`
	MemoryBytes      uint64  `json:"memory_bytes"`
	RecordsPerSecond float64 `json:"records_per_second"`
	// CreditUsed is the bytes of its segments that wait to be merged. At CreditLimit it takes no more.
	CreditUsed  uint64 `json:"credit_used_bytes"`
	CreditLimit uint64 `json:"credit_limit_bytes"`
	Actors      []Kind `json:"actors"`
}

// Kind is one member's actors of one kind.
type Kind struct {
	Kind   string `json:"kind"`
	Active int64  `json:"active"`
	// MailboxDepth counts the messages that wait for them.
	MailboxDepth int64 `json:"mailbox_depth"`
}

// Topic is one Kafka topic, summed over the members that answered.
type Topic struct {
	Region string `json:"region"`
	Topic  string `json:"topic"`
	// Disconnected and Paused count members.
	Disconnected int `json:"disconnected_members"`
	Paused       int `json:"paused_members"`
	// Partitions counts those that are being read.
	Partitions        int64   `json:"partitions"`
	Lag               int64   `json:"lag_messages"`
	MessagesPerSecond float64 `json:"messages_per_second"`
	// BadMessages and LostOffsets count since each member started.
	BadMessages uint64 `json:"bad_messages"`
	LostOffsets uint64 `json:"lost_offsets"`
	// Error is why a member is disconnected.
	Error string `json:"error,omitempty"`
}
