package servicemap

import "time"

// Alerts is the state of the watches.
type Alerts struct {
	// Alerts has those that are firing, the gravest first, and then the latest that were resolved.
	Alerts    []Alert    `json:"alerts"`
	Silences  []Silence  `json:"silences"`
	Receivers []Receiver `json:"receivers"`
	// Evaluated is when the rules were last applied.
	Evaluated time.Time `json:"evaluated,omitzero"`
	// Dropped counts the deliveries that were ever given up.
	Dropped uint64 `json:"dropped"`
	// Notes say what keeps a watch from working.
	Notes []string `json:"notes,omitempty"`
}

// Alert is one spell in which a rule is broken. It is about an incident, an edge, a feed or the server itself.
type Alert struct {
	ID         string    `json:"id"`
	Status     string    `json:"status" enum:"firing,resolved"`
	Rule       string    `json:"rule"`
	Severity   string    `json:"severity" enum:"critical,warning,info"`
	Summary    string    `json:"summary"`
	Source     string    `json:"source,omitempty"`
	Target     string    `json:"target,omitempty"`
	Feed       string    `json:"feed,omitempty"`
	Started    time.Time `json:"started"`
	Resolved   time.Time `json:"resolved,omitzero"`
	Resolution string    `json:"resolution,omitempty"`
	Silenced   bool      `json:"silenced,omitempty"`
	// Receivers names those for which it was queued.
	Receivers []string `json:"receivers,omitempty"`
	// The rest is for an incident. Its cause is also the target, and Since is when the fault began.
	Cause    string    `json:"cause,omitempty"`
	Owner    string    `json:"owner,omitempty"`
	Tier     string    `json:"tier,omitempty"`
	Symptoms []string  `json:"symptoms,omitempty"`
	Since    time.Time `json:"since,omitzero"`
}

// Silence is a maintenance window. Without a service or a rule, it covers all.
type Silence struct {
	ID      string    `json:"id"`
	Service string    `json:"service,omitempty"`
	Rule    string    `json:"rule,omitempty"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Comment string    `json:"comment,omitempty"`
}

// Receiver is a webhook. Its URL is a secret.
type Receiver struct {
	Name    string `json:"name"`
	Format  string `json:"format"`
	Waiting int    `json:"waiting"`
	// Error is why a waiting delivery failed.
	Error string `json:"error,omitempty"`
}

// Markers is the markers of a range, the latest first.
type Markers struct {
	Markers []Marker `json:"markers"`
	// More is set if the range has earlier ones than these.
	More bool `json:"more"`
}

// Marker is a deploy, or another event that people want to see on the time line.
type Marker struct {
	Time time.Time `json:"time"`
	// Service is absent if it concerns all.
	Service string `json:"service,omitempty"`
	Text    string `json:"text"`
	URL     string `json:"url,omitempty"`
}
