package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/base/typedtime"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const defaultRange = time.Hour

// parseTime takes no offset into the future, since 1h would more likely mean an hour ago.
func parseTime(name, text string, now time.Time) (at time.Time, relative bool, err error) {
	at, relative, err = typedtime.Parse(text, now)
	switch {
	case errors.Is(err, typedtime.ErrMilliseconds):
		return at, false, fmt.Errorf("%s=%s %w", name, strings.TrimSpace(text), err)
	case err != nil || relative && at.After(now):
		return at, false, fmt.Errorf("%s=%q is not a time: use RFC 3339 with its zone (2026-01-01T10:00:00Z), Unix seconds, or a time ago (-1h, -7d)", name, text)
	}
	return at, relative, nil
}

// parseRange widens two parameters to whole windows, and also returns the exact end. Their names start with prefix.
func parseRange(prefix, fromText, toText string, now time.Time, longest time.Duration) (span topology.Range, to time.Time, err error) {
	to, relative, err := parseTime(prefix+"to", cmp.Or(toText, "now"), now)
	if err != nil {
		return span, to, err
	}
	from := to.Add(-defaultRange)
	if fromText != "" {
		if from, _, err = parseTime(prefix+"from", fromText, now); err != nil {
			return span, to, err
		}
	}
	span = topology.RangeOf(from, to)
	if relative {
		span.To = topology.WindowAt(to.Unix()) + 1
	}
	if from.After(to) {
		return span, to, fmt.Errorf("%sfrom (%s) is after %[1]sto (%[3]s)", prefix, from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
	}
	return span, to, checkLength(span, longest)
}

// checkLength allows for the widening at both ends.
func checkLength(span topology.Range, longest time.Duration) error {
	if span.From > span.To || span.To > topology.LastWindow || int64(span.To-span.From)-2 >= int64(longest.Seconds())/topology.WindowSeconds {
		return fmt.Errorf("the range is longer than the limit of %g days", longest.Hours()/24)
	}
	return nil
}
