package servicemap

// The values of Verdict.Outcome.
const (
	Passed       = "passed"
	Failed       = "failed"
	Inconclusive = "inconclusive"
)

// CheckedDiff is a Diff, with a verdict if rules were given.
type CheckedDiff struct {
	Diff
	Verdict *Verdict `json:"verdict,omitempty"`
}

// Extend adds the items of the next page. The verdict is about all pages.
func (d *CheckedDiff) Extend(next *CheckedDiff) { d.Diff.Extend(&next.Diff) }

// Verdict says whether a change broke some rules.
type Verdict struct {
	Outcome string `json:"outcome" enum:"passed,failed,inconclusive"`
	// Failures hold whatever data is missing.
	Failures []Finding `json:"failures"`
	// Doubts are what keeps the check from passing, though they prove no failure.
	Doubts []Finding `json:"doubts"`
}

// Finding is about one rule and edge, unless those are empty.
type Finding struct {
	Rule   string `json:"rule,omitempty"`
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
	Detail string `json:"detail"`
}
