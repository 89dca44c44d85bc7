package accesslog

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	nginxLayout = "02/Jan/2006:15:04:05 -0700"
	mostTries   = 32
)

// nginxLine has the values of nginx's variables. Those of upstreams are lists, with an item for each try.
type nginxLine struct {
	status, seconds                              string
	upstreams, upstreamStatuses, upstreamSeconds string
	// hasUpstream is set if the format has the variable, though its value may be a dash.
	hasUpstream bool
}

// set takes a value by the names that people give it.
func (l *nginxLine) set(key, value string) {
	switch key {
	case "upstream_addr", "upstream", "ua":
		l.upstreams = value
		l.hasUpstream = true
	case "upstream_status", "us":
		l.upstreamStatuses = value
	case "upstream_response_time", "urt":
		l.upstreamSeconds = value
	case "request_time", "rt":
		l.seconds = value
	}
}

// nginx reads the combined format with more fields after it: those of ingress-nginx, or KEY=VALUE, or a bare $upstream_addr.
func (p *parser) nginx(line string) error {
	const mostFields, beforeTime, combined = 128, 3, 5
	p.fields = split(p.fields[:0], line, mostFields)
	start := p.findTime(nginxLayout)
	if start < beforeTime {
		return errNoRequest
	}
	p.client = bracketless(p.fields[start-beforeTime]) // an older ingress-nginx has them
	f := p.fields[start+1:]
	if len(f) < combined {
		return errCut
	}
	l := nginxLine{status: f[1]}
	more := joinLists(f[combined:])
	if !l.readIngress(more) {
		l.readLabelled(more)
	}
	return p.takeNginx(&l)
}

// joinLists puts together the items of each list, which have a comma or a colon and a space between them.
func joinLists(fields []string) (joined []string) {
	joined = fields[:0]
	for _, field := range fields {
		last := len(joined) - 1
		if last >= 0 && (field == ":" || strings.HasSuffix(joined[last], ",") || strings.HasSuffix(joined[last], " :")) {
			joined[last] += " " + field
		} else {
			joined = append(joined, field)
		}
	}
	return joined
}

// readIngress reads: length, time, [name], perhaps [another name], addresses, lengths, times, statuses.
func (l *nginxLine) readIngress(f []string) bool {
	const addresses, seconds, statuses = 0, 2, 3
	if len(f) < 4 || !strings.HasPrefix(f[2], "[") || !strings.HasSuffix(f[2], "]") {
		return false
	}
	tries := f[3:]
	if strings.HasSuffix(tries[0], "]") {
		tries = tries[1:]
	}
	if len(tries) <= statuses {
		return false
	}
	*l = nginxLine{status: l.status, seconds: f[1], upstreamSeconds: tries[seconds], upstreamStatuses: tries[statuses], hasUpstream: true}
	if f[2] != "[upstream-default-backend]" { // which is the controller itself
		l.upstreams = bare(tries[addresses])
	}
	return true
}

func (l *nginxLine) readLabelled(fields []string) {
	for i, field := range fields {
		if key, value, labelled := strings.Cut(field, "="); labelled {
			l.set(key, bare(value))
		} else if !l.hasUpstream && isUpstream(field) && (i > 0 || !mayBeForwardedFor(fields)) {
			l.set("upstream_addr", bare(field))
		}
	}
}

// firstItem is that of a list in a field.
func firstItem(field string) string {
	first, _, _ := strings.Cut(bare(field), " ")
	return strings.TrimSuffix(first, ",")
}

func isUpstream(field string) bool {
	return isSocket(firstItem(field)) || strings.HasPrefix(bare(field), "unix:/")
}

// mayBeForwardedFor reports whether the first field may be the header that nginx's own sample format has there. A client can
// put anything in it, and some gateways add the client's port.
func mayBeForwardedFor(fields []string) bool {
	if !strings.HasPrefix(fields[0], `"`) {
		return false
	}
	socket, err := netip.ParseAddrPort(firstItem(fields[0]))
	if err == nil && socket.Port() >= topology.FirstEphemeralPort {
		return true
	}
	return slices.ContainsFunc(fields[1:], func(field string) bool { return bare(field) == "" || isUpstream(field) })
}

// items returns those of a list. They last until the next line.
func (p *parser) items(list string) []string {
	first := len(p.lists)
	for item := range strings.SplitSeq(list, " ") {
		if item = strings.TrimSuffix(item, ","); item != ":" && item != "" {
			p.lists = append(p.lists, item)
		}
	}
	return p.lists[first:]
}

func (p *parser) takeNginx(l *nginxLine) error {
	if err := checkStatus(l.status); err != nil {
		return err
	}
	if !l.hasUpstream {
		return errNoUpstreamField
	}
	p.lists = p.lists[:0]
	upstreams := p.items(l.upstreams)
	if len(upstreams) > mostTries {
		return fmt.Errorf("the line has over %d upstreams", mostTries)
	}
	statuses := p.items(l.upstreamStatuses)
	seconds := p.items(l.upstreamSeconds)
	for i, upstream := range upstreams {
		call := try{host: upstream, status: l.status, seconds: unknownTime}
		if socket, local := strings.CutPrefix(upstream, "unix:"); local {
			call.host = path.Base(socket)
		} else if !strings.Contains(upstream, ":") { // where no server of a group is up, nginx gives the group's name
			call.flags = unanswered
		}
		switch {
		case i < len(statuses):
			call.status = cmp.Or(bare(statuses[i]), l.status)
		case i < len(upstreams)-1: // only a failure leads to another try
			call.status = "502"
		}
		if i < len(seconds) {
			call.seconds = duration(seconds[i], time.Second)
		} else if len(upstreams) == 1 {
			call.seconds = duration(l.seconds, time.Second)
		}
		if err := checkStatus(call.status); err != nil {
			return err
		}
		p.tries = append(p.tries, call)
	}
	return nil
}
