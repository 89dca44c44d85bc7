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
	authority, serverName                          string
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
		l.authority = bare(f[i+3])
		l.connection = f[0] == `"- - -"`
		if more := f[i+quotedRun:]; len(more) >= 5 {
			l.cluster = bare(more[0])
			l.downstreamLocal = bare(more[2])
			l.downstream = bare(more[3])
			l.serverName = bare(more[4])
		}
		return p.takeEnvoy(&l)
	}
	return errCut
}

func (p *parser) takeEnvoy(l *envoyLine) error {
	// The last address of the header is the one that this Envoy saw, if it adds any.
	p.client = strings.TrimSpace(l.forwardedFor[strings.LastIndexByte(l.forwardedFor, ',')+1:])
	p.client = cmp.Or(withoutPort(l.downstream), p.client)
	p.inbound = strings.HasPrefix(l.cluster, "inbound|")
	call := try{host: l.callee(), status: l.status, flags: l.flags, seconds: duration(l.duration, time.Millisecond)}
	if l.connection {
		call.status = ""
		call.seconds = unknownTime
	}
	if call.host != "" {
		p.tries = append(p.tries, call)
	}
	return checkStatus(l.status)
}

// callee prefers the Service that Istio names, which both ends log, and which a call that found no pod has too.
func (l *envoyLine) callee() string {
	service := func(name, separator string) string { // DIRECTION|PORT|SUBSET|HOST
		_, name, _ = strings.Cut(name, separator)
		port, name, _ := strings.Cut(name, separator)
		_, host, _ := strings.Cut(name, separator)
		return strings.TrimSuffix(host, ";") + ":" + port
	}
	switch direction, _, _ := strings.Cut(l.cluster, "|"); {
	case direction == "inbound" && strings.HasPrefix(l.serverName, "outbound_."):
		return service(l.serverName, "_.")
	case direction == "inbound": // its upstream may be loopback
		return l.downstreamLocal
	case (direction == "outbound" || direction == "inbound-vip") && strings.Count(l.cluster, "|") == 3:
		return service(l.cluster, "|")
	case strings.HasPrefix(l.cluster, "PassthroughCluster") && l.authority != "" && l.upstream != "":
		return l.authority
	}
	return l.upstream[strings.LastIndexByte(l.upstream, '/')+1:] // it may have a scheme
}
