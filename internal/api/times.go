package api

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/topology"
)

const (
	defaultRange = time.Hour
	// lastSecond is in the year 5138. A larger number is surely in milliseconds.
	lastSecond = 1e11
)

var (
	unixSeconds  = regexp.MustCompile(`^\d+(\.\d+)?$`)
	relativeTime = regexp.MustCompile(`^(?:now)?-(?:(\d{1,4})w)?(?:(\d{1,5})d)?(\d.*)?$`)
	// A plus sign that was not escaped arrives as a space.
	spacedOffset = regexp.MustCompile(`(:\d\d(?:\.\d+)?) \+?(\d\d:?\d\d)$`)
)

// parseTime reads RFC 3339, a date in UTC, Unix seconds, "now", or a time before now such as -1h or -2d12h.
func parseTime(name, text string, now time.Time) (at time.Time, relative bool, err error) {
	typed := strings.ToLower(strings.TrimSpace(text))
	if ago, ok := parseAgo(typed); ok {
		return now.Add(-ago), true, nil
	}
	if unixSeconds.MatchString(typed) {
		seconds, _ := strconv.ParseFloat(typed, 64)
		if seconds >= lastSecond {
			return at, false, fmt.Errorf("%s=%s is too large for Unix seconds; is it in milliseconds?", name, typed)
		}
		return time.UnixMilli(int64(seconds*1000 + 0.5)), false, nil
	}
	stamp := strings.Replace(spacedOffset.ReplaceAllString(strings.ToUpper(typed), "$1+$2"), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if at, err = time.Parse(layout, stamp); err == nil {
			return at, false, nil
		}
	}
	return at, false, fmt.Errorf("%s=%q is not a time: use RFC 3339 with its zone (2026-01-01T10:00:00Z), Unix seconds, or a time ago (-1h, -7d)", name, text)
}

func parseAgo(text string) (time.Duration, bool) {
	parts := relativeTime.FindStringSubmatch(text)
	if parts == nil || strings.HasSuffix(text, "-") {
		return 0, text == "now"
	}
	weeks, _ := strconv.Atoi(parts[1])
	days, _ := strconv.Atoi(parts[2])
	rest, err := time.ParseDuration(cmp.Or(parts[3], "0"))
	hours := (7*weeks + days) * 24
	return time.Duration(hours)*time.Hour + rest, err == nil && float64(hours)+rest.Hours() <= DefaultMaxRange.Hours()
}

// parseRange widens two parameters to whole windows, and also returns the exact end. Their names start with prefix.
func parseRange(prefix, fromText, toText string, now time.Time, longest time.Duration) (span topology.Span, to time.Time, err error) {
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
	if span = topology.SpanOf(from, to); relative {
		span.To = topology.WindowAt(to.Unix()) + 1
	}
	if from.After(to) {
		return span, to, fmt.Errorf("%sfrom (%s) is after %[1]sto (%[3]s)", prefix, from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
	}
	return span, to, checkLength(span, longest)
}

// checkLength allows for the widening at both ends.
func checkLength(span topology.Span, longest time.Duration) error {
	if span.From > span.To || span.To > topology.LastWindow || int64(span.To-span.From)-2 >= int64(longest.Seconds())/topology.WindowSeconds {
		return fmt.Errorf("the range is longer than the limit of %s", longest)
	}
	return nil
}
