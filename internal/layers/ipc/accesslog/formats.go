// Package accesslog reads the logs of balancers and proxies, in which each line names a client and who served it.
// docs/access-logs.md has the rules.
package accesslog

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// The formats.
const (
	AWS     = "aws-elb"
	Envoy   = "envoy"
	Nginx   = "nginx"
	HAProxy = "haproxy"
)

// Formats lists them.
func Formats() []string { return []string{AWS, Envoy, Nginx, HAProxy} }

var (
	// errNoRequest is for a line of another kind, such as the proxy's own messages.
	errNoRequest = errors.New("the line is of no request")
	errCut       = errors.New("the line lacks fields")
	// errNoUpstreamField is for a line of nginx in a format that cannot name who served it.
	errNoUpstreamField = errors.New("the line has no $upstream_addr")
)

// entry is what a line says. Its texts share the line's bytes.
type entry struct {
	at     time.Time
	client string
	// tries is empty if the proxy answered by itself.
	tries []try
	// inbound is set in the log of the callee's own sidecar.
	inbound bool
}

// try is one call to an upstream.
type try struct {
	// host is an address or a name, perhaps with a port.
	host string
	// status is empty for a connection that is no request.
	status string
	// flags says why it ended, in the proxy's own code.
	flags   string
	seconds float64
}

const unknownTime = -1

// parser keeps its memory from line to line.
type parser struct {
	entry
	fields []string
	// lists is room for the items of nginx's.
	lists []string
	last  knownTime
	row   *row.Row
}

func (p *parser) parse(format string, text []byte) error {
	p.entry = entry{tries: p.tries[:0]}
	if len(text) > row.MaxSize {
		return errLong
	}
	if bytes.HasPrefix(text, []byte("{")) {
		return p.object(format, text)
	}
	line := view(text)
	switch format {
	case AWS:
		return p.aws(line)
	case Envoy:
		return p.envoy(line)
	case Nginx:
		return p.nginx(line)
	default:
		return p.haproxy(line)
	}
}

// Recognise names the format of an input from its first bytes, or returns "". The proxy's own messages may come first.
func Recognise(head []byte) string {
	var p parser
	formats := Formats()
	for line := range bytes.Lines(head) {
		if !mayBeRequest(line) {
			continue
		}
		text := bytes.TrimSpace(line)
		if i := slices.IndexFunc(formats, func(format string) bool { return p.parse(format, text) == nil }); i >= 0 {
			return formats[i]
		}
	}
	return ""
}

var upstreamKey = regexp.MustCompile(`"(upstream|UPSTREAM).?(host|Host|HOST|addr|Addr|ADDR)"`)

// mayBeRequest spares other inputs the parsers.
func mayBeRequest(line []byte) bool {
	if bytes.HasPrefix(line, []byte("{")) {
		return upstreamKey.Match(line)
	}
	return bytes.Contains(line, []byte("] ")) || bytes.Contains(line, []byte(" app/")) || bytes.Contains(line, []byte(" net/"))
}
