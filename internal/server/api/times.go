package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/base/typedtime"
	"github.com/svcmap/svcmap/internal/graph/calls"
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

// askedRange is a range widened to whole windows and to whole slots. The data decides which of them an answer has.
type askedRange struct {
	span  topology.Range
	slots calls.Slots
	// to is the exact end.
	to time.Time
}

// parseRange reads two parameters, whose names start with prefix.
func parseRange(prefix, fromText, toText string, now time.Time, longest time.Duration) (asked askedRange, err error) {
	to, relative, err := parseTime(prefix+"to", cmp.Or(toText, "now"), now)
	if err != nil {
		return asked, err
	}
	from := to.Add(-defaultRange)
	if fromText != "" {
		if from, _, err = parseTime(prefix+"from", fromText, now); err != nil {
			return asked, err
		}
	}
	asked = askedRange{topology.RangeOf(from, to), calls.SlotsOf(from, to), to}
	if relative {
		asked.span.To = topology.WindowAt(to.Unix()) + 1
		asked.slots.To = calls.SlotAt(to.Unix()) + 1
	}
	if from.After(to) {
		return asked, fmt.Errorf("%sfrom (%s) is after %[1]sto (%[3]s)", prefix, from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
	}
	return asked, checkLength(asked.span, longest)
}

// checkLength allows for the widening at both ends.
func checkLength(span topology.Range, longest time.Duration) error {
	if span.From > span.To || span.To > topology.LastWindow || int64(span.To-span.From)-2 >= int64(longest.Seconds())/topology.WindowSeconds {
		return fmt.Errorf("the range is longer than the limit of %g days", longest.Hours()/24)
	}
	return nil
}
