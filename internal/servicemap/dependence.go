package servicemap

// Dependence says what the failures that were traced did to a caller.
type Dependence string

// The values of Dependence.
const (
	// Hard is where they were seen to pass on to it.
	Hard Dependence = "hard"
	// Survived is where it was seen to do without the callee.
	Survived Dependence = "survived"
	// UnknownDependence is where too few were seen to tell.
	UnknownDependence Dependence = "unknown"
)

// A request may fail for another reason while a call of it fails, so a few fatal failures prove nothing. To call a
// dependency safe is the costlier mistake, and takes more evidence.
const (
	fewestFatal, leastFatalPercent   = 10, 5
	fewestSurvived, mostFatalPercent = 20, 2
)

// DependenceOf judges an edge by its Calls.Fatal and Calls.Survived.
func DependenceOf(fatal, survived uint64) Dependence {
	failures := float64(fatal) + float64(survived)
	switch {
	case fatal >= fewestFatal && 100*float64(fatal) >= leastFatalPercent*failures:
		return Hard
	case survived >= fewestSurvived && 100*float64(fatal) <= mostFatalPercent*failures:
		return Survived
	}
	return UnknownDependence
}

// FailedCalls is an edge's Calls.Fatal and Calls.Survived.
type FailedCalls struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Fatal    uint64 `json:"fatal"`
	Survived uint64 `json:"survived"`
}

// Dependence is unknown for nil.
func (f *FailedCalls) Dependence() Dependence {
	if f == nil {
		return UnknownDependence
	}
	return DependenceOf(f.Fatal, f.Survived)
}
