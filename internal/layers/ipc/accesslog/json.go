package accesslog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/go-faster/jx"
)

var errNoTime = errors.New("the line has no time")

// object reads a line of JSON whose keys are the names of Envoy's operators or of nginx's variables, in any letter case.
func (p *parser) object(format, line string) error {
	var envoy envoyLine
	var nginx nginxLine
	var written string
	hasUpstreamHost := false
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(unsafe.Slice(unsafe.StringData(line), len(line)))
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		key := strings.ToLower(view(name))
		value, err := scalar(d)
		switch key {
		case "start_time", "time", "time_iso8601", "time_local", "timestamp", "@timestamp", "msec":
			written = value
		case "remote_addr":
			p.client = value
		case "status":
			nginx.status = value
		case "upstream_host":
			hasUpstreamHost = true
		}
		envoy.set(key, value)
		nginx.set(key, value)
		return err
	})
	switch {
	case err != nil:
		return err
	case format == Envoy && hasUpstreamHost:
		err = p.takeEnvoy(&envoy)
	case format == Nginx && nginx.hasUpstream:
		err = p.takeNginx(&nginx)
	default:
		return errNoRequest
	}
	return errors.Join(err, p.setTime(written))
}

func (l *envoyLine) set(key, value string) {
	switch key {
	case "response_code":
		l.status = value
	case "response_flags":
		l.flags = value
	case "protocol":
		l.connection = value == ""
	case "duration":
		l.duration = value
	case "x_forwarded_for", "x-forwarded-for":
		l.forwardedFor = value
	case "upstream_host":
		l.upstream = value
	case "upstream_cluster":
		l.cluster = value
	case "downstream_local_address":
		l.downstreamLocal = value
	case "downstream_remote_address":
		l.downstream = value
	}
}

// scalar returns a text or a number as it is written, and "" for a dash or any other value.
func scalar(d *jx.Decoder) (string, error) {
	switch d.Next() {
	case jx.String:
		text, err := d.StrBytes()
		return bare(view(text)), err
	case jx.Number:
		number, err := d.Num()
		return view(number), err
	default:
		return "", d.Skip()
	}
}

func (p *parser) setTime(written string) (err error) {
	if written == "" {
		return errNoTime
	}
	for _, layout := range [...]string{time.RFC3339Nano, nginxLayout} {
		if p.at, err = time.Parse(layout, written); err == nil {
			return nil
		}
	}
	const lastSecond = 1 << 33
	seconds, err := strconv.ParseFloat(written, 64)
	if err != nil || !(seconds >= 0 && seconds < lastSecond) {
		return fmt.Errorf("%.40q is no time", written)
	}
	p.at = time.Unix(int64(seconds), 0)
	return nil
}

// view is the bytes as a string, for as long as they do not change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
