package summing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// shownProblems is how many malformed records are shown.
const shownProblems = 5

// Tally accounts for records.
type Tally struct {
	Accepted uint64
	Skipped  map[string]uint64
	// Problems holds the first few malformed records and stray files, by input and line.
	Problems []servicemap.Problem
}

// Skip accounts for a record that was not accepted.
func (t *Tally) Skip(skip flow.Skip) {
	t.count(string(skip.Reason), 1)
	if skip.Reason == flow.Malformed || skip.Reason == flow.StrayFile {
		t.show(servicemap.Problem{Input: skip.Input, Line: skip.Line, Detail: skip.Detail})
	}
}

func (t *Tally) count(reason string, n uint64) {
	if t.Skipped == nil {
		t.Skipped = map[string]uint64{}
	}
	t.Skipped[reason] += n
}

func (t *Tally) show(problem servicemap.Problem) {
	i, _ := slices.BinarySearchFunc(t.Problems, problem, func(a, b servicemap.Problem) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Line, b.Line))
	})
	if i < shownProblems {
		t.Problems = slices.Insert(t.Problems, i, problem)
		t.Problems = t.Problems[:min(len(t.Problems), shownProblems)]
	}
}

// Add adds other accounts to the tally.
func (t *Tally) Add(other *servicemap.Records) {
	t.Accepted += other.Accepted
	for reason, n := range other.Skipped {
		t.count(reason, n)
	}
	for _, problem := range other.Problems {
		t.show(problem)
	}
}

// Records returns the accounts as users see them.
func (t *Tally) Records() *servicemap.Records {
	records := &servicemap.Records{Read: t.Accepted, Accepted: t.Accepted, Skipped: map[string]uint64{}, Problems: t.Problems}
	maps.Copy(records.Skipped, t.Skipped)
	for _, n := range t.Skipped {
		records.Read += n
	}
	return records
}
