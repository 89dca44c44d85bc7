package inventory

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

var errNotTime = errors.New("not a time; write it like 2026-01-31T10:00:00Z or 2026-01-31, or in Unix seconds")

// timePatterns are compiled on first use, since most files have only RFC 3339.
var timePatterns = sync.OnceValue(func() (p struct{ clock, numericDate, dateNoise *regexp.Regexp }) {
	p.clock = regexp.MustCompile(`^(.+?)[T ,_]+(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(?:Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?(?: UTC)?$`)
	p.numericDate = regexp.MustCompile(`^(\d\d?) (\d\d?) (\d{4}|\d\d)$`)
	p.dateNoise = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|(\d)(?:ST|ND|RD|TH)|[-/.,]`)
	return p
})

// parseTime returns Unix seconds. A time with no zone is UTC.
func parseTime(text string) (int64, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.Unix(), nil
	}
	if number, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 63); err == nil {
		return parseNumericTime(int64(number))
	}
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	var clock time.Time
	if parts := timePatterns().clock.FindStringSubmatch(text); parts != nil {
		var err error
		if clock, err = parseClock(parts[2], parts[3], parts[4]); err != nil {
			return 0, err
		}
		text = parts[1]
	}
	day, err := parseDate(text)
	return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, clock.Location()).Unix(), err
}

func parseNumericTime(number int64) (int64, error) {
	digits := strconv.FormatInt(number, 10)
	switch {
	case number == 0 || len(digits) == 9 || len(digits) == 10:
		return number, nil
	case len(digits) == 13:
		return number / 1000, nil
	}
	t, err := parseAny(digits, "20060102", "20060102150405")
	return t.Unix(), err
}

func parseClock(clock, half, offset string) (time.Time, error) {
	layout := "15:04"
	if half != "" {
		layout = "3:04"
	}
	if strings.Count(clock, ":") == 2 {
		layout += ":05"
	}
	if half != "" {
		layout += "PM"
	}
	return parseAny(clock+half+offset, layout, layout+"-07:00", layout+"-0700", layout+"-07")
}

func parseDate(text string) (time.Time, error) {
	text = strings.Join(strings.Fields(timePatterns().dateNoise.ReplaceAllString(text, "$1 ")), " ")
	parts := timePatterns().numericDate.FindStringSubmatch(text)
	if parts == nil {
		return parseAny(text, "2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2")
	}
	if len(parts[3]) == 2 {
		return time.Time{}, errors.New("ambiguous: the year has two digits; write the date as YYYY-MM-DD")
	}
	dayFirst, dayErr := parseAny(text, "2 1 2006")
	monthFirst, monthErr := parseAny(text, "1 2 2006")
	switch {
	case dayErr != nil:
		return monthFirst, monthErr
	case monthErr != nil || dayFirst.Equal(monthFirst):
		return dayFirst, nil
	}
	return time.Time{}, fmt.Errorf("ambiguous: the day or the month may be first; write %s or %s",
		dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
}

func parseAny(text string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotTime
}

func formatTime(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
