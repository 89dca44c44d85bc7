package accesslog

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// split appends up to so many fields. Those in quotes or brackets keep these, and may hold spaces.
func split(fields []string, line string, most int) []string {
	for line = strings.TrimLeft(line, " \t"); line != "" && len(fields) < most; line = strings.TrimLeft(line, " \t") {
		end := endOfField(line)
		fields = append(fields, line[:end])
		line = line[end:]
	}
	return fields
}

func endOfField(line string) int {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case ' ', '\t':
			return i
		case '[':
			i += max(strings.IndexByte(line[i:], ']'), 0)
		case '"':
			i += closingQuote(line[i:])
		}
	}
	return len(line)
}

// closingQuote returns its place, or the end. Envoy escapes no quote within a value, so one that closes also ends a field.
func closingQuote(quoted string) int {
	for i := 1; i < len(quoted); i++ {
		next := strings.IndexByte(quoted[i:], '"')
		if next < 0 {
			break
		}
		i += next
		if quoted[i-1] != '\\' && (i+1 == len(quoted) || quoted[i+1] == ' ' || quoted[i+1] == '\t') {
			return i
		}
	}
	return len(quoted) - 1
}

// bare takes off quotes, and gives "" for the dash that stands for no value.
func bare(field string) string {
	if field = strings.Trim(field, `"`); field == "-" {
		return ""
	}
	return field
}

// timeField returns the place of the first field in brackets that holds a time in this layout, or -1. A prefix of syslog or
// of a container's runtime may come before it.
func timeField(fields []string, layout string) (place int, at time.Time) {
	for i, field := range fields {
		if len(field) < len("[2006-01-02T15:04:05]") || field[0] != '[' {
			continue
		}
		if at, err := time.Parse(layout, strings.Trim(field, "[]")); err == nil {
			return i, at
		}
	}
	return -1, at
}

// duration returns a number of some units in seconds. Proxies write a dash or -1 for a step that was not reached.
func duration(field string, unit time.Duration) float64 {
	n, err := strconv.ParseFloat(bare(field), 64)
	if err != nil || !(n >= 0 && n < 1e9) {
		return unknownTime
	}
	return n * unit.Seconds()
}

func checkStatus(status string) error {
	if n, err := strconv.ParseUint(status, 10, 16); err != nil || n > 999 {
		return fmt.Errorf("%.40q is no status", status)
	}
	return nil
}

// isSocket reports whether a text is an address with a port.
func isSocket(text string) bool {
	_, err := netip.ParseAddrPort(text)
	return err == nil
}

// socketOf adds the brackets that AWS leaves out of one of IPv6.
func socketOf(text string) string {
	if colon := strings.LastIndexByte(text, ':'); strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") {
		return "[" + text[:colon] + "]" + text[colon:]
	}
	return text
}

// withoutPort is for a client that is written with its port.
func withoutPort(socket string) string {
	return strings.Trim(socket[:max(strings.LastIndexByte(socket, ':'), 0)], "[]")
}
