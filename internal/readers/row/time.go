package row

import (
	"slices"
	"strings"
	"time"
)

// Seconds converts a Unix time in seconds, milliseconds, microseconds or nanoseconds, told apart by size.
func Seconds(unix uint64) int64 {
	for unix >= 1e11 {
		unix /= 1000
	}
	return int64(unix)
}

// Time reads a Unix time or a date as Unix seconds. A date with no zone is in UTC. A missing value is zero.
func (r *Row) Time(c Column) int64 {
	if at, size := r.span(c); size-9 < 8 {
		high, badHigh := r.text.digits(at, size-8)
		low, badLow := r.text.digits(at+size-8, 8)
		if badHigh|badLow == 0 {
			return Seconds(high*1e8 + low)
		}
	}
	return r.spelledTime(c)
}

func (r *Row) spelledTime(c Column) int64 {
	text := r.Text(c)
	if text == nil {
		return 0
	}
	if unix, _, ok := parseNumber(text); ok {
		return Seconds(unix)
	}
	date, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		date = parseDate(string(text))
	}
	if date.Unix() < 0 {
		r.Fail(c, "Unix time, or a date and time with the year first such as 2026-01-31T10:00:00Z")
		return 0
	}
	return date.Unix()
}

// dateLayouts has no layout such as 01/02/2006, whose meaning depends on the country.
var dateLayouts = slices.Concat(
	withClocks("2006-1-2 "), withClocks("2006-1-2T"), withClocks("2006/1/2 "), withClocks("2006.1.2 "),
	withClocks("2 Jan 2006 "), withClocks("2-Jan-2006 "), withClocks("Jan 2, 2006 "), withClocks("January 2, 2006 "),
	withClocks("2 January 2006 "), withClocks("Mon, 2 Jan 2006 "), []string{"20060102T150405Z0700"},
)

func withClocks(date string) (layouts []string) {
	for _, clock := range []string{
		"15:04:05", "15:04:05Z07:00", "15:04:05Z07", "15:04:05Z0700", "15:04:05 Z07:00",
		"15:04:05 Z0700", "15:04", "3:04:05 PM", "3:04 PM",
	} {
		layouts = append(layouts, date+clock)
	}
	return layouts
}

// parseDate returns the zero time if no layout fits.
func parseDate(text string) time.Time {
	if len(text) > 64 || !strings.Contains(text, ":") && !strings.Contains(text, "T") {
		return time.Time{}
	}
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " GMT")
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	return time.Time{}
}
