package watchapi

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

// A plus sign that was not escaped arrives as a space, so an offset needs none.
var offset = regexp.MustCompile(`^(?:now)?([-+]?)(?:(\d{1,3})w)?(?:(\d{1,4})d)?((?:[\d.]+[hms])*)$`)

// parseTime reads RFC 3339, a date in UTC, Unix seconds, or an offset from a base such as -7d or +1h30m. No text means the base.
func parseTime(name, text string, base time.Time) (time.Time, error) {
	typed := strings.TrimSpace(text)
	if seconds, err := strconv.ParseUint(typed, 10, 36); err == nil {
		return time.Unix(int64(seconds), 0).UTC(), nil
	}
	if parts := offset.FindStringSubmatch(strings.ToLower(typed)); parts != nil && typed != "-" {
		weeks, _ := strconv.Atoi(parts[2])
		days, _ := strconv.Atoi(parts[3])
		if length, err := time.ParseDuration(fmt.Sprintf("%s%dh%s", parts[1], (7*weeks+days)*24, parts[4])); err == nil {
			return base.Add(length).Truncate(time.Millisecond).UTC(), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(strings.ToUpper(typed), " ", "T", 1)); err == nil {
			return at.Truncate(time.Millisecond).UTC(), nil
		}
	}
	return base, huma.Error400BadRequest(fmt.Sprintf("%s=%.64q is not a time: use RFC 3339 with its zone (2026-01-01T10:00:00Z), Unix seconds, or an offset (-7d, +2h)", name, text))
}
