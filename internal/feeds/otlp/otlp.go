// Package otlp receives OTLP over HTTP and gRPC as its specification demands. It knows no signal's content: traces and
// metrics each plug in as a Signal.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"

	"github.com/svcmap/svcmap/internal/feeds/admit"
)

// MaxBody is the most bytes of a request, both as sent and decompressed.
const MaxBody = 64 << 20

// retryAfter is the pause that a refused sender is asked for.
const retryAfter = time.Second

// Export wraps one of these to make the sender try again. Any other error means bad data, which is never sent again.
var (
	ErrBusy        = admit.ErrBusy
	ErrUnavailable = admit.ErrUnavailable
)

var (
	errTooLarge    = fmt.Errorf("the request is over %d MiB", MaxBody>>20)
	errUnsupported = errors.New("unsupported")
)

// Route says where a signal is sent.
type Route struct {
	// Path is the HTTP route, and Service the gRPC service.
	Path, Service string
	// Rejected is the JSON name of the count in a partial success.
	Rejected string
}

// The routes of the signals.
var (
	Traces  = Route{"/v1/traces", "opentelemetry.proto.collector.trace.v1.TraceService", "rejectedSpans"}
	Metrics = Route{"/v1/metrics", "opentelemetry.proto.collector.metrics.v1.MetricsService", "rejectedDataPoints"}
)

// Request is the body of an export, decompressed.
type Request struct {
	Body []byte
	// JSON is false for protobuf.
	JSON bool
}

// Partial says how much of a request was rejected for good, and why. The zero value is a full success.
type Partial struct {
	Rejected int64
	Reason   string
}

// Export returns once what it accepts is durable. It must not keep the body.
type Export func(context.Context, Request) (Partial, error)

// Signal is one kind of data, and what takes it.
type Signal struct {
	Route
	Export Export
}

// Receiver serves some signals. It is safe for concurrent use.
type Receiver struct {
	signals []Signal
	gate    *admit.Gate
	// buffers bounds the bytes of the bodies that are being read or exported.
	buffers *semaphore.Weighted
}

// NewReceiver returns a receiver that listens nowhere yet.
func NewReceiver(signals ...Signal) *Receiver {
	gate := admit.NewGate(admit.Limits{}, nil)
	return &Receiver{signals: signals, gate: gate, buffers: semaphore.NewWeighted(2 * MaxBody)}
}

// export waits briefly for a place among the requests being worked on.
func (r *Receiver) export(ctx context.Context, export Export, request Request) (Partial, error) {
	if err := r.gate.Enter(ctx, 1); err != nil {
		return Partial{}, err
	}
	defer r.gate.Leave(1)
	return export(ctx, request)
}

// statusOf is the one place where errors become statuses. Senders retry only 429 and 503, and gRPC's Unavailable.
func statusOf(err error) (int, codes.Code) {
	switch {
	case errors.Is(err, ErrBusy):
		return http.StatusTooManyRequests, codes.Unavailable
	case errors.Is(err, ErrUnavailable), errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusServiceUnavailable, codes.Unavailable
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge, codes.ResourceExhausted
	case errors.Is(err, errUnsupported):
		return http.StatusUnsupportedMediaType, codes.InvalidArgument
	}
	return http.StatusBadRequest, codes.InvalidArgument
}
