package accesslog

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// columns holds those of a line of JSON, whose keys are the names of Envoy's operators or of nginx's variables.
type columns struct {
	keys                                                                        *row.Keys
	time, client, status, seconds, upstreams, upstreamStatuses, upstreamSeconds row.Column
	code, flags, protocol, duration, forwardedFor, host, cluster, local, remote row.Column
	authority, serverName                                                       row.Column
}

var theColumns = sync.OnceValue(func() *columns {
	keys := row.NewKeys()
	key := keys.AddAny
	return &columns{
		keys: keys, time: key("start_time", "time", "time_iso8601", "time_local", "timestamp", "msec"),
		client: key("remote_addr"), status: key("status"), seconds: key("request_time"), upstreams: key("upstream_addr"),
		upstreamStatuses: key("upstream_status"), upstreamSeconds: key("upstream_response_time"),
		code: key("response_code"), flags: key("response_flags"), protocol: key("protocol"), duration: key("duration"),
		forwardedFor: key("x_forwarded_for"), host: key("upstream_host"), cluster: key("upstream_cluster"),
		local: key("downstream_local_address"), remote: key("downstream_remote_address"),
		authority: key("authority"), serverName: key("requested_server_name"),
	}
})

func (p *parser) object(format string, line []byte) error {
	c := theColumns()
	if p.row == nil {
		p.row = new(row.Row)
	}
	if err := p.row.SplitJSON(line, c.keys); err != nil {
		return err
	}
	text := func(column row.Column) string { return view(p.row.Text(column)) }
	status := func(column row.Column) string { return strings.TrimSuffix(text(column), ".0") }
	var err error
	switch {
	case format == Envoy && text(c.code) != "":
		err = p.takeEnvoy(&envoyLine{
			status: status(c.code), flags: text(c.flags), duration: text(c.duration), forwardedFor: text(c.forwardedFor),
			upstream: text(c.host), cluster: text(c.cluster), downstreamLocal: text(c.local), downstream: text(c.remote),
			authority: text(c.authority), serverName: text(c.serverName),
			connection: text(c.code) == "0" && text(c.protocol) == "",
		})
	case format == Nginx && text(c.status) != "" && text(c.client) != "":
		p.client = text(c.client)
		err = p.takeNginx(&nginxLine{
			status: status(c.status), seconds: text(c.seconds), hasUpstream: true,
			upstreams: text(c.upstreams), upstreamStatuses: text(c.upstreamStatuses), upstreamSeconds: text(c.upstreamSeconds),
		})
	default:
		return errNoRequest
	}
	return cmp.Or(err, p.setTime(c.time))
}

func (p *parser) setTime(column row.Column) error {
	written := view(p.row.Text(column))
	if strings.HasPrefix(written[min(2, len(written)):], "/") {
		return p.readTime(nginxLayout, written)
	}
	seconds := p.row.Time(column)
	if seconds == 0 {
		return fmt.Errorf("%.40q is no time", written)
	}
	p.at = time.Unix(seconds, 0)
	return nil
}

// view is the bytes as a string, for as long as they do not change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
