package upload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Reasons for which a request does not count, besides those of package admit.
var (
	ErrKeyReused = errors.New("the Idempotency-Key was used before with another body")
	ErrTaken     = errors.New("another sender has stored this piece")
	ErrUnusable  = errors.New("no usable record")
	// ErrWrongServer is a refusal that every other input would meet too.
	ErrWrongServer = errors.New("the server takes no records")
)

// Refusal is a server's own words for one of these errors, or of those of package admit.
type Refusal struct {
	Kind error
	Text string
	// RetryAfter is the pause that it asked for.
	RetryAfter time.Duration
}

func (r Refusal) Error() string { return r.Text }
func (r Refusal) Unwrap() error { return r.Kind }

// usable reports whether some records count, or else all are sound and only have nothing to add.
func usable(records *servicemap.Records) bool {
	var sound uint64
	for _, reason := range []flow.Reason{flow.NoData, flow.Lost, flow.Duplicate, flow.NotTraffic} {
		sound += records.Skipped[string(reason)]
	}
	return records.Accepted > 0 || records.Read > 0 && records.Read == sound
}

// Untimely reports whether some records were skipped that may count another time.
func Untimely(records *servicemap.Records) bool {
	return records.Skipped[string(flow.TooOld)]+records.Skipped[string(flow.Future)] > 0
}

// unusable names the cause.
func unusable(records *servicemap.Records) error {
	if records.Read == 0 {
		return fmt.Errorf("%w: the input is empty", ErrUnusable)
	}
	meanings := map[flow.Reason]string{flow.NoTime: " (a server needs each record's start time)", flow.Future: " (over an hour ahead of the server's clock)"}
	var causes []string
	for _, reason := range slices.Sorted(maps.Keys(records.Skipped)) {
		causes = append(causes, fmt.Sprintf("%d %s%s", records.Skipped[reason], reason, meanings[flow.Reason(reason)]))
	}
	if len(records.Problems) > 0 {
		causes = append(causes, fmt.Sprintf("line %d: %s", records.Problems[0].Line, records.Problems[0].Detail))
	}
	return fmt.Errorf("%w: %s", ErrUnusable, strings.Join(causes, "; "))
}
