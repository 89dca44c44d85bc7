// Package typedtime reads times as people type them in parameters and flags.
package typedtime

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// LastSecond is in the year 5138. A larger number is surely in milliseconds.
	LastSecond = 1e11
	// LongestOffset is well within what a time.Duration holds.
	LongestOffset = 200 * 365 * 24 * time.Hour
)

// The errors of Parse. They read on from the name and value of a parameter.
var (
	ErrNotATime     = errors.New("is not a time")
	ErrMilliseconds = errors.New("is too large for Unix seconds; is it in milliseconds?")
)

// A plus sign that was not escaped in a URL arrives as a space, so neither an offset nor a zone needs one.
var (
	unixSeconds = regexp.MustCompile(`^\d+(\.\d+)?$`)
	offset      = regexp.MustCompile(`^(?:now)?([-+]?)(?:(\d{1,4})w)?(?:(\d{1,5})d)?([\d.].*)?$`)
	spacedZone  = regexp.MustCompile(`(:\d\d(?:\.\d+)?) \+?(\d\d:?\d\d)$`)
)

// Parse reads RFC 3339, a date in UTC, Unix seconds, or a time relative to the base: "now", -2d12h or +1h30m.
func Parse(text string, base time.Time) (at time.Time, relative bool, err error) {
	typed := strings.ToLower(strings.TrimSpace(text))
	if unixSeconds.MatchString(typed) {
		seconds, _ := strconv.ParseFloat(typed, 64)
		if seconds >= LastSecond {
			return at, false, ErrMilliseconds
		}
		return time.UnixMilli(int64(seconds*1000 + 0.5)), false, nil
	}
	if length, ok := parseOffset(typed); ok {
		return base.Add(length), true, nil
	}
	stamp := strings.Replace(spacedZone.ReplaceAllString(strings.ToUpper(typed), "$1+$2"), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if at, err = time.Parse(layout, stamp); err == nil {
			return at, false, nil
		}
	}
	return at, false, ErrNotATime
}

func parseOffset(text string) (time.Duration, bool) {
	parts := offset.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3]+parts[4] == "" {
		return 0, text == "now"
	}
	weeks, _ := strconv.Atoi(parts[2])
	days, _ := strconv.Atoi(parts[3])
	rest, err := time.ParseDuration(cmp.Or(parts[4], "0"))
	hours := (7*weeks + days) * 24
	length := time.Duration(hours)*time.Hour + rest
	if parts[1] == "-" {
		length = -length
	}
	return length, err == nil && float64(hours)+rest.Hours() <= LongestOffset.Hours()
}
