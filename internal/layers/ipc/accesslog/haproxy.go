package accesslog

import (
	"strings"
	"time"
)

// haproxyLayout has no zone.
const haproxyLayout = "02/Jan/2006:15:04:05.000"

// The places of the fields after the time. The two formats part after the timers.
const (
	haproxyFrontend = iota
	haproxyServer
	haproxyTimers
	haproxyStatus
	haproxyTCPEnding  = 4
	haproxyHTTPEnding = 7
)

// haproxy reads the formats of "option httplog" and "option tcplog".
func (p *parser) haproxy(line string) error {
	const mostFields, httpTimers = 24, 5
	p.fields = split(p.fields[:0], line, mostFields)
	start := p.findTime(haproxyLayout)
	if start < 1 {
		return errNoRequest
	}
	p.at = p.at.Add(-zoneOfSyslog(p.fields[:start]))
	p.client = withoutPort(p.fields[start-1])
	f := p.fields[start+1:]
	if len(f) > haproxyFrontend && strings.HasSuffix(f[haproxyFrontend], ":") { // a connection that failed before any request
		return errNoRequest
	}
	if len(f) <= haproxyTCPEnding {
		return errCut
	}
	backend, server, _ := strings.Cut(f[haproxyServer], "/")
	call := try{host: backend, flags: f[haproxyTCPEnding], seconds: unknownTime}
	if strings.Count(f[haproxyTimers], "/") == httpTimers-1 {
		if len(f) <= haproxyHTTPEnding {
			return errCut
		}
		call.status = strings.Replace(f[haproxyStatus], "-1", "0", 1)
		call.flags = f[haproxyHTTPEnding]
		call.seconds = duration(strings.TrimPrefix(f[haproxyTimers][strings.LastIndexByte(f[haproxyTimers], '/')+1:], "+"), time.Millisecond)
		if err := checkStatus(call.status); err != nil {
			return err
		}
	}
	// A name in angle brackets is no server. But a backend that had none left was called all the same, unless it has the
	// frontend's name, which also stands for no backend.
	noneLeft := server == "<NOSRV>" && strings.HasPrefix(call.flags, "SC") && backend != strings.TrimSuffix(f[haproxyFrontend], "~")
	if server != "" && (server[0] != '<' || noneLeft) {
		p.tries = append(p.tries, call)
	}
	return nil
}

// zoneOfSyslog is the offset of the time with which syslog began the line, or else that of UTC.
func zoneOfSyslog(prefix []string) time.Duration {
	for _, field := range prefix {
		if len(field) < len("2006-01-02T15:04:05Z") || field[len("2006-01-02")] != 'T' {
			continue
		}
		if at, err := time.Parse(time.RFC3339Nano, field); err == nil {
			_, seconds := at.Zone()
			return time.Duration(seconds) * time.Second
		}
	}
	return 0
}
