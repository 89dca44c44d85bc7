package servicemap

import "time"

// Fit is how the volumes over time of a shared intermediary's callers explain those of an explanation's target.
type Fit struct {
	// Period is the six hours whose edges rest on the fit.
	Period Range `json:"period"`
	// Range holds the windows that were fitted, of which Windows had traffic.
	Range
	Windows int `json:"windows"`
	// Via is the intermediary that the source calls.
	Via     string `json:"via"`
	Measure string `json:"measure" enum:"bytes,packets"`
	// Explained is the fraction of the variance in the target's volume that the fit explains.
	Explained float64 `json:"explained"`
	// Steady is the fraction of the target's volume that follows no caller, such as health checks.
	Steady float64 `json:"steady"`
	// Terms has the source first, and then the other callers that were found at the target.
	Terms []FitTerm `json:"terms"`
}

// The verdicts of a FitTerm.
const (
	// Found is a pair that is likelier than not, and Candidate one that is not, but could be hidden in the noise.
	Found     = "found"
	Candidate = "candidate"
	RuledOut  = "ruled_out"
	// Undecided is a caller whose volume was not found behind the intermediary, so that it keeps all its candidates.
	Undecided = "undecided"
)

// FitTerm is what one caller adds to the target's volume.
type FitTerm struct {
	Caller  string `json:"caller"`
	Verdict string `json:"verdict" enum:"found,candidate,ruled_out,undecided"`
	// Share is the fraction of the caller's volume that arrives at the target, and Error its standard error, at most 1.
	Share float64 `json:"share"`
	Error float64 `json:"error"`
	// Confidence is zero unless the pair is found or a candidate.
	Confidence float64 `json:"confidence"`
	// From and Until bound the term where the caller's route changed.
	From  *time.Time `json:"from,omitempty"`
	Until *time.Time `json:"until,omitempty"`
}
