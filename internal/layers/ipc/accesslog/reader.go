package accesslog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// NoUpstream is the reason for skipping a request that the proxy answered by itself.
const NoUpstream flow.Reason = "no_upstream"

// The metrics that the mapping table knows the lines as.
const (
	requestMetric    = "access_log_request_seconds"
	connectionMetric = "access_log_connection"
)

// unanswered stands in a try's flags where the log shows that the status is the proxy's own.
const unanswered = "unanswered"

const (
	longestLine = 64 << 10
	// pauseEvery is in lines.
	pauseEvery = 1 << 12
	mostSeries = 1 << 16
)

var (
	errLong       = fmt.Errorf("the line is over %d KiB", longestLine>>10)
	errUnfinished = errors.New("the last line has no newline, and may be cut short")
)

// Reader sums requests by the slot. One goroutine uses it.
type Reader struct {
	*ipc.Collector
	// Takes is that of summing.Rules.
	Takes func(start int64) bool

	parser
	lines    *bufio.Reader
	requests ipc.Requests
	series   map[seriesKey]ipc.HistogramSeries
	calls    []ipc.Request
}

type seriesKey struct {
	format  string
	client  netip.Addr
	inbound bool
	// The try has no time.
	try
}

// Read takes an input. It calls pause between lines, and stops at its error.
func (r *Reader) Read(format string, content io.Reader, pause func() error) error {
	if r.lines == nil {
		r.lines = bufio.NewReaderSize(nil, longestLine)
	}
	r.lines.Reset(content)
	defer r.lines.Reset(nil)
	for {
		r.Line++
		line, err := r.lines.ReadSlice('\n')
		fault := r.faultOf(err)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = r.lines.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line = bytes.TrimSpace(line); len(line) > 0 || errors.Is(fault, errLong) {
			r.take(format, view(line), fault)
		}
		if err != nil {
			return nil
		}
		if r.Line%pauseEvery == 0 {
			if err := pause(); err != nil {
				return err
			}
		}
	}
}

// faultOf says what is wrong with a line that ended so.
func (r *Reader) faultOf(ending error) error {
	switch {
	case errors.Is(ending, bufio.ErrBufferFull):
		return errLong
	case ending != nil && r.Takes != nil:
		return errUnfinished
	}
	return nil
}

// Size is that of the collector after a Flush.
func (r *Reader) Size() int { return r.Collector.Size() + r.requests.Size() }

// Flush gives the collector what has been summed. It must come before the collector is drained.
func (r *Reader) Flush() { r.requests.Flush(r.Collector) }

func (r *Reader) take(format, line string, err error) {
	var start int64
	if err == nil {
		err = r.parse(format, line)
	}
	if err == nil {
		start = r.at.Unix()
	}
	switch {
	case r.Takes != nil && !r.Takes(start):
	case errors.Is(err, errNoRequest):
		r.Ignore(1)
	case errors.Is(err, errNoUpstreamField), err == nil && len(r.tries) == 0:
		r.Skip(NoUpstream)
	case err != nil:
		r.Malformed(fmt.Errorf("%.300s", err.Error()))
	default:
		r.takeTries(format)
	}
}

func (r *Reader) takeTries(format string) {
	client, err := netip.ParseAddr(r.client)
	if err != nil {
		r.Skip(ipc.Unnamed)
		return
	}
	key := seriesKey{format: format, client: client.Unmap().WithZone(""), inbound: r.inbound}
	if topology.IsPublic(key.client) {
		key.client = netip.Addr{}
	}
	r.calls = r.calls[:0]
	for _, call := range r.tries {
		key.try = call
		key.seconds = 0
		r.calls = append(r.calls, ipc.Request{Series: r.seriesOf(key), Seconds: call.seconds})
	}
	r.requests.Add(r.Collector, ipc.FromMillis(r.at.UnixMilli()), r.calls)
}

func (r *Reader) seriesOf(key seriesKey) ipc.HistogramSeries {
	if series, known := r.series[key]; known {
		return series
	}
	if r.series == nil || len(r.series) >= mostSeries {
		r.series = map[seriesKey]ipc.HistogramSeries{}
	}
	key.try = try{host: strings.Clone(key.host), status: strings.Clone(key.status), flags: strings.Clone(key.flags)}
	metric := requestMetric
	if key.status == "" {
		metric = connectionMetric
	}
	r.series[key] = r.ResolveRequests(metric, key.labels())
	return r.series[key]
}

func (k *seriesKey) labels() mapping.Labels {
	client := topology.InternetNode
	if k.client.IsValid() {
		client = k.client.String()
	}
	direction := "outbound"
	if k.inbound {
		direction = "inbound"
	}
	protocol := "http"
	if k.status == "" {
		protocol = "tcp"
	}
	return mapping.Labels{
		{Name: "protocol", Value: protocol},
		{Name: "format", Value: k.format}, {Name: "direction", Value: direction}, {Name: "client", Value: client},
		{Name: "upstream", Value: k.host},
		{Name: "status", Value: k.status}, {Name: "response_flags", Value: k.flags},
	}
}
