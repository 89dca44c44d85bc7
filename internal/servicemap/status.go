package servicemap

import "time"

// Status says how far a server's answer can be trusted, and whether more of it follows.
type Status struct {
	Freshness *Freshness `json:"freshness,omitempty"`
	Gaps      []Gap      `json:"gaps,omitzero"`
	// Partial is present when something is missing from the answer.
	Partial *Partial `json:"partial,omitempty"`
	// Notes tell a person how the question was understood.
	Notes         []string `json:"notes,omitempty"`
	NextPageToken string   `json:"next_page_token,omitempty"`
}

// Standing gives the status of any answer that embeds one.
func (s *Status) Standing() *Status { return s }

// Range is a half-open range of time.
type Range struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Within returns the part of the range that lies in another. If there is none, it ends where it starts.
func (r Range) Within(other Range) Range {
	if other.From.After(r.From) {
		r.From = other.From
	}
	if other.To.Before(r.To) {
		r.To = other.To
	}
	if r.To.Before(r.From) {
		r.To = r.From
	}
	return r
}

// Freshness says how far the map lags behind ingestion.
type Freshness struct {
	// AsOf is a time before which all that was acknowledged is in the map. It is absent until the first round ends.
	AsOf       *time.Time `json:"as_of,omitempty"`
	LagSeconds float64    `json:"lag_seconds"`
	// WaitingWindows counts the windows whose edges are out of date.
	WaitingWindows int `json:"waiting_windows"`
	// ReportedTo holds, by layer, the time after which its feeds have reported nothing yet. A rate must leave out the rest.
	ReportedTo map[string]time.Time `json:"reported_to,omitempty"`
}

// The reasons for a Gap.
const (
	NoData      = "no_data"
	FeedSilent  = "feed_silent"
	RecordsLost = "records_lost"
	HeldUp      = "held_up"
)

// Gap is a time in which the lack of traffic proves nothing.
type Gap struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Reason string    `json:"reason" enum:"no_data,feed_silent,records_lost,held_up"`
	Feed   string    `json:"feed,omitempty"`
	// Nodes is set if only their edges are in doubt.
	Nodes []string `json:"nodes,omitempty"`
}

// Partial says why an answer is incomplete.
type Partial struct {
	// Unreached counts the nodes that could not be asked.
	Unreached int `json:"unreached"`
	// Layers names those that failed.
	Layers  []string `json:"layers,omitempty"`
	Reasons []string `json:"reasons"`
}
