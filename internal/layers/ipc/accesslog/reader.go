package accesslog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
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
	// pauseEvery is in lines.
	pauseEvery = 1 << 12
	mostSeries = 1 << 16
)

var (
	errLong       = fmt.Errorf("the line is over %d KiB", row.MaxSize>>10)
	errUnfinished = errors.New("the last line has no newline, and may be cut short")
)

// Reader sums requests by the slot. One goroutine uses it.
type Reader struct {
	*ipc.Collector
	// Takes is that of summing.Rules.
	Takes func(start int64) bool
	// Inventory returns the current one.
	Inventory func() *inventory.Inventory
	Requests  ipc.Requests

	parser
	holders
	lines  *bufio.Reader
	series map[uint64]*ipc.RequestSeries
	calls  []ipc.Request
}

// Read takes an input. It calls pause between lines, and stops at its error.
func (r *Reader) Read(format string, content io.Reader, pause func() error) error {
	if r.lines == nil {
		r.lines = bufio.NewReaderSize(nil, 2*row.MaxSize)
	}
	r.inventory = r.Inventory()
	r.lines.Reset(content)
	defer r.lines.Reset(nil)
	for {
		r.Line++
		line, err := r.lines.ReadSlice('\n')
		if err != nil {
			if ended, err := r.takeUnended(format, line, err); ended {
				return err
			}
		} else if line = bytes.TrimSpace(line); len(line) > 0 {
			r.take(format, line, nil)
		}
		if r.Line%pauseEvery == 0 {
			if err := pause(); err != nil {
				return err
			}
		}
	}
}

// takeUnended deals with a line that came without its newline, for this reason.
func (r *Reader) takeUnended(format string, line []byte, reason error) (ended bool, err error) {
	var fault error
	if r.Takes != nil {
		fault = errUnfinished
	}
	for errors.Is(reason, bufio.ErrBufferFull) {
		fault = errLong
		_, reason = r.lines.ReadSlice('\n')
	}
	if reason != nil && !errors.Is(reason, io.EOF) {
		return true, reason
	}
	if line = bytes.TrimSpace(line); len(line) > 0 || errors.Is(fault, errLong) {
		r.take(format, line, fault)
	}
	return reason != nil, nil
}

// Size is that of the collector after a Flush.
func (r *Reader) Size() int { return r.Collector.Size() + r.Requests.Size() }

// Flush gives the collector what has been summed. It must come before the collector is drained.
func (r *Reader) Flush() { r.Requests.Flush(r.Collector) }

func (r *Reader) take(format string, line []byte, err error) {
	var start int64
	if err == nil {
		err = r.parse(format, line)
	}
	if err == nil {
		start = r.at.Unix()
	}
	switch {
	case r.Takes != nil && !r.Takes(start):
	case err == nil && len(r.tries) > 0:
		r.takeTries(format)
	case err == nil || errors.Is(err, errNoUpstreamField):
		r.Skip(NoUpstream)
	case errors.Is(err, errNoRequest):
		r.Ignore(1)
	default:
		r.Malformed(fmt.Errorf("%.300s", err.Error()))
	}
}

func (r *Reader) takeTries(format string) {
	slot := calls.SlotAt(r.at.Unix())
	var caller *holder
	switch r.client {
	case "", "-", "unix", "unix:":
		caller = r.of(format, slot)
	default:
		caller = r.ofClient(r.client, slot)
	}
	if caller == nil {
		r.Skip(ipc.Unnamed)
		return
	}
	if r.series == nil || len(r.series) >= mostSeries {
		r.Flush() // or two series of one name would have samples of one time
		r.series = map[uint64]*ipc.RequestSeries{}
	}
	r.calls = r.calls[:0]
	for i := range r.tries {
		call := &r.tries[i]
		r.calls = append(r.calls, ipc.Request{Series: r.seriesOf(format, caller, r.of(call.host, slot), call), Seconds: call.seconds})
	}
	r.Requests.Add(r.Collector, ipc.FromMillis(r.at.UnixMilli()), r.calls)
}

func (r *Reader) seriesOf(format string, caller, callee *holder, call *try) *ipc.RequestSeries {
	direction := "outbound"
	if r.inbound {
		direction = "inbound"
	}
	key := topology.Mix(caller.hash+uint64(format[0])<<8+uint64(direction[0]), callee.hash)
	key = xxh3.HashStringSeed(call.flags, xxh3.HashStringSeed(call.status, key))
	if series := r.series[key]; series != nil {
		return series
	}
	metric := requestMetric
	protocol := "http"
	if call.status == "" {
		metric = connectionMetric
		protocol = "tcp"
	}
	r.series[key] = r.NewRequestSeries(metric, mapping.Labels{
		{Name: "format", Value: format},
		{Name: "direction", Value: direction},
		{Name: "protocol", Value: protocol},
		{Name: "client", Value: caller.name},
		{Name: "upstream", Value: callee.name},
		{Name: "status", Value: call.status},
		{Name: "response_flags", Value: call.flags},
	})
	return r.series[key]
}
