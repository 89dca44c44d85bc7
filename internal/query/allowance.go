package query

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// ErrTooCostly is wrapped by the refusal of a question that has read more than its Allowance.
var ErrTooCostly = errors.New("the query is too large")

// Allowance is how many stored bytes one question may read, over all its layers, ranges and steps. Nil allows any.
type Allowance struct {
	limit uint64
	read  atomic.Uint64
}

// NewAllowance returns one of which nothing is spent.
func NewAllowance(bytes uint64) *Allowance { return &Allowance{limit: bytes} }

// spend counts bytes that have been read, and fails from when they are too many.
func (a *Allowance) spend(bytes uint64) error {
	if a == nil || a.read.Add(bytes) <= a.limit {
		return nil
	}
	return fmt.Errorf("%w: it reads more than %s of stored traffic, which is the server's --max-query-read; "+
		"ask for a shorter range, fewer layers or less depth", ErrTooCostly, humanize.IBytes(a.limit))
}
