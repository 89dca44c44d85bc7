package accesslog

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// envoyLine has the values of Envoy's format operators, whether they came as text or as JSON.
type envoyLine struct {
	status, flags, duration, forwardedFor          string
	upstream, cluster, downstreamLocal, downstream string
	// connection is set for one of TCP.
	connection bool
}

// envoy reads the default format, and Istio's. That adds fields after the flags and at the end, so the rest are found from
// the run of five quoted ones that both have.
func (p *parser) envoy(line string) error {
	const mostFields, firstQuoted, quotedRun = 64, 7, 5
	p.fields = split(p.fields[:0], line, mostFields)
	start := p.findTime(time.RFC3339Nano)
	if start < 0 {
		return errNoRequest
	}
	f := p.fields[start+1:]
	for i := firstQuoted; i+quotedRun <= len(f); i++ {
		if slices.ContainsFunc(f[i:i+quotedRun], func(field string) bool { return field[0] != '"' }) {
			continue
		}
		l := envoyLine{status: f[1], flags: bare(f[2]), duration: f[i-2], forwardedFor: bare(f[i]), upstream: bare(f[i+4])}
		l.connection = f[0] == `"- - -"`
		if more := f[i+quotedRun:]; len(more) >= 4 {
			l.cluster = bare(more[0])
			l.downstreamLocal = bare(more[2])
			l.downstream = bare(more[3])
		}
		return p.takeEnvoy(&l)
	}
	return errCut
}

func (p *parser) takeEnvoy(l *envoyLine) error {
	// The last address of the header is the one that this Envoy saw, if it adds any.
	p.client = strings.TrimSpace(l.forwardedFor[strings.LastIndexByte(l.forwardedFor, ',')+1:])
	p.client = cmp.Or(withoutPort(l.downstream), p.client)
	call := try{host: strings.TrimPrefix(l.upstream, "tcp://"), status: l.status, flags: l.flags, seconds: duration(l.duration, time.Millisecond)}
	// Istio's clusters are DIRECTION|PORT|SUBSET|HOST.
	switch direction, rest, _ := strings.Cut(l.cluster, "|"); {
	case direction == "inbound": // its upstream may be loopback
		p.inbound = true
		call.host = l.downstreamLocal
	case direction == "outbound" && strings.Count(rest, "|") == 2: // so a call that found no pod has its callee too
		port, _, _ := strings.Cut(rest, "|")
		call.host = strings.TrimSuffix(rest[strings.LastIndexByte(rest, '|')+1:], ";") + ":" + port
	}
	if l.connection {
		call.status = ""
		call.seconds = unknownTime
	}
	if call.host != "" {
		p.tries = append(p.tries, call)
	}
	return checkStatus(l.status)
}
