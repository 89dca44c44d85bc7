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
	for at := 0; at < len(line) && len(fields) < most; at++ {
		if end := endOfField(line, at); end > at {
			fields = append(fields, line[at:end])
			at = end
		}
	}
	return fields
}

// marks holds the bytes that may end a field, or begin a part in which none does.
var marks = [256]bool{' ': true, '\t': true, '[': true, '"': true}

func endOfField(line string, from int) int {
	for i := from; i < len(line); i++ {
		switch char := line[i]; {
		case !marks[char]:
		case char == '[':
			i += max(strings.IndexByte(line[i:], ']'), 0)
		case char == '"':
			i += closingQuote(line[i:])
		default:
			return i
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
	if field = strings.TrimSuffix(strings.TrimPrefix(field, `"`), `"`); field == "-" {
		return ""
	}
	return field
}

// findTime sets the time from the first field in brackets that holds one in this layout, and returns its place or -1. A prefix
// of syslog or of a container's runtime may come before it.
func (p *parser) findTime(layout string) int {
	for i, field := range p.fields {
		if len(field) >= len("[2006-01-02T15:04:05]") && field[0] == '[' && p.readTime(layout, field[1:len(field)-1]) == nil {
			return i
		}
	}
	return -1
}

// readTime keeps only the second, which the next line mostly has too.
func (p *parser) readTime(layout, text string) error {
	second, fraction, _ := strings.Cut(text, ".")
	for fraction != "" && '0' <= fraction[0] && fraction[0] <= '9' {
		fraction = fraction[1:]
	}
	if last := &p.last; second != last.second || fraction != last.zone || layout != last.layout {
		at, err := time.Parse(layout, text)
		if err != nil {
			return err
		}
		*last = knownTime{layout, strings.Clone(second), strings.Clone(fraction), at}
	}
	p.at = p.last.at
	return nil
}

type knownTime struct {
	layout, second, zone string
	at                   time.Time
}

// duration returns a number of some units in seconds. Proxies write a dash or -1 for a step that was not reached.
func duration(field string, unit time.Duration) float64 {
	if field = bare(field); field == "" { // spares making an error
		return unknownTime
	}
	n, err := strconv.ParseFloat(field, 64)
	if err != nil || !(n >= 0 && n < 1e9) {
		return unknownTime
	}
	return n * unit.Seconds()
}

func checkStatus(status string) error {
	if n, err := strconv.Atoi(status); err != nil || n < 0 || n > 999 {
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
	if strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") {
		colon := strings.LastIndexByte(text, ':')
		return "[" + text[:colon] + "]" + text[colon:]
	}
	return text
}

// withoutPort is for a client that is written with its port.
func withoutPort(socket string) string {
	if colon := strings.LastIndexByte(socket, ':'); colon >= 0 {
		socket = socket[:colon]
	}
	return bracketless(socket)
}

func bracketless(text string) string { return strings.TrimSuffix(strings.TrimPrefix(text, "["), "]") }
