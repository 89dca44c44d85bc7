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
	if seconds := r.preciseTime(c); seconds > 0 {
		return seconds
	}
	return r.spelledTime(c)
}

// preciseTime reads times with fractions of a second as programs write them: 1767261600.123456, Unix nanoseconds and
// RFC 3339 in UTC. It gives zero for any other.
func (r *Row) preciseTime(c Column) int64 {
	const date, clock = len("2026-01-31T"), len("10:00:00")
	at, size := r.span(c)
	text := r.Cell(c)
	if size >= 12 && size <= 19 && (size == 19 || text[10] == '.') && text[0] != '0' {
		_, bad := r.text.digits(at+11, size-11)
		if seconds := (Line{r.text}).Seconds(at); seconds != Invalid && bad == 0 && (text[10] == '.' || text[10]-'0' <= 9) {
			return int64(seconds)
		}
	}
	if len(text) <= date+clock || text[len(text)-1] != 'Z' || !isFraction(text[date+clock:len(text)-1]) {
		return 0
	}
	if r.day.text != [date]byte(text) {
		midnight, err := time.Parse("2006-01-02T", string(text[:date]))
		if err != nil {
			return 0
		}
		r.day = day{[date]byte(text), midnight.Unix()}
	}
	t := [clock]byte(text[date:])
	hour := twoDigits(t[0], t[1])
	minute := twoDigits(t[3], t[4])
	second := twoDigits(t[6], t[7])
	if t[2] != ':' || t[5] != ':' || hour > 23 || minute > 59 || second > 59 || r.day.start <= 0 {
		return 0
	}
	return r.day.start + hour*3600 + minute*60 + second
}

// day is the date that was read last.
type day struct {
	text  [len("2026-01-31T")]byte
	start int64
}

// twoDigits gives over 99 for anything else.
func twoDigits(tens, ones byte) int64 {
	if ones-'0' > 9 {
		return 100
	}
	return int64(tens-'0')*10 + int64(ones-'0')
}

// isFraction reports whether text is empty, or a point and digits.
func isFraction(text []byte) bool {
	for _, char := range text[min(1, len(text)):] {
		if char-'0' > 9 {
			return false
		}
	}
	return len(text) == 0 || len(text) > 1 && text[0] == '.'
}

func (r *Row) spelledTime(c Column) int64 {
	text := r.Text(c)
	if text == nil {
		return 0
	}
	if unix, _, ok := parseNumber(text); ok {
		return Seconds(unix)
	}
	date := ParseDate(string(text))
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

// ParseDate reads a date and a time of day as programs and spreadsheets write them. It returns the zero time if no layout fits.
func ParseDate(text string) time.Time {
	if date, err := time.Parse(time.RFC3339, text); err == nil {
		return date
	}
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
