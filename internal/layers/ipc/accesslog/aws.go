package accesslog

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// The places of the fields of an Application Load Balancer.
const (
	albTime = 1 + iota
	albName
	albClient
	albTarget
	_
	albTargetSeconds
	_
	albStatus
	albTargetStatus
	albFields
)

// Those of a Network Load Balancer. Its destination is its own listener, or an endpoint that leads to that.
const (
	nlbTime = 2 + iota
	nlbName
	_
	nlbClient
	nlbDestination
	nlbFields
)

// nlbLayout has no zone, and is in UTC.
const nlbLayout = "2006-01-02T15:04:05.999999999"

func (p *parser) aws(line string) error {
	p.fields = split(p.fields[:0], line, albFields+1)
	switch f := p.fields; {
	case len(f) > albName && strings.HasPrefix(f[albName], "app/"):
		return p.application(f)
	case len(f) > nlbName && strings.HasPrefix(f[nlbName], "net/"):
		return p.network(f)
	}
	return errCut
}

func (p *parser) application(f []string) error {
	if len(f) <= albFields {
		return errCut
	}
	if err := p.readTime(time.RFC3339Nano, f[albTime]); err != nil {
		return err
	}
	p.client = withoutPort(f[albClient])
	target := socketOf(bare(f[albTarget]))
	if target == "" {
		return nil
	}
	if !isSocket(target) {
		return fmt.Errorf("%.60q is no target", target)
	}
	call := try{host: target, status: cmp.Or(bare(f[albTargetStatus]), f[albStatus]), seconds: duration(f[albTargetSeconds], time.Second)}
	if bare(f[albTargetStatus]) == "" {
		call.flags = unanswered
	}
	p.tries = append(p.tries, call)
	return checkStatus(call.status)
}

func (p *parser) network(f []string) error {
	if len(f) <= nlbFields {
		return errCut
	}
	err := p.readTime(nlbLayout, strings.TrimSuffix(f[nlbTime], "Z"))
	p.client = withoutPort(f[nlbClient])
	destination := socketOf(f[nlbDestination])
	if !isSocket(destination) {
		return fmt.Errorf("%.60q is no destination", destination)
	}
	p.tries = append(p.tries, try{host: destination, seconds: unknownTime})
	return err
}
