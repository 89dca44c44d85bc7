package spans

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// ZipkinPath is the route of Zipkin's v2 API.
const ZipkinPath = "/api/v2/spans"

const (
	// patience is how long a request waits for credit, and storeTimeout how long for the store.
	patience, storeTimeout = time.Second, 15 * time.Second
	// clockSkew is how far ahead of the server's clock a span may start.
	clockSkew = time.Hour
)

var errZipkinProtobuf = errors.New("send Zipkin's spans as JSON")

// Receiver stores the spans of requests. It is safe for concurrent use.
type Receiver struct {
	env    *actors.Env
	source *source.Source
	// intakes keeps the shapes that were seen, so that a request allocates nothing for them.
	intakes sync.Pool
}

// NewReceiver returns a receiver that commits to the source.
func NewReceiver(env *actors.Env, to *source.Source) *Receiver {
	return &Receiver{env: env, source: to, intakes: sync.Pool{New: func() any { return newIntake(env) }}}
}

// OTLP is an otlp.Export.
func (r *Receiver) OTLP(ctx context.Context, request otlp.Request) (otlp.Partial, error) {
	return r.export(ctx, "otlp", request)
}

// Zipkin is an otlp.Export. Its protocol has no partial success, so a request with no usable span is refused.
func (r *Receiver) Zipkin(ctx context.Context, request otlp.Request) (otlp.Partial, error) {
	if !request.JSON {
		return otlp.Partial{}, errZipkinProtobuf
	}
	return r.export(ctx, zipkinFeed, request)
}

const zipkinFeed = "zipkin"

func (r *Receiver) export(ctx context.Context, feed string, request otlp.Request) (otlp.Partial, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if r.source.AwaitCredit(waiting) != nil {
		return otlp.Partial{}, otlp.ErrBusy
	}
	encoded, err := r.encode(feed, request)
	if err != nil {
		return otlp.Partial{}, err
	}
	partial := partialOf(encoded.Records)
	if feed == zipkinFeed && encoded.Records.Accepted == 0 && partial.Rejected > 0 {
		return partial, errors.New(partial.Reason)
	}
	storing, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := r.source.Commit(storing, encoded, source.Claims{}); err != nil {
		return otlp.Partial{}, fmt.Errorf("%w: %w", otlp.ErrUnavailable, err)
	}
	return partial, nil
}

func (r *Receiver) encode(feed string, request otlp.Request) (source.Encoded, error) {
	in, _ := r.intakes.Get().(*intake)
	defer r.intakes.Put(in)
	in.follow(summing.Rules{Feed: feed, NeedTime: true, Latest: r.env.Now().Add(clockSkew).Unix()})
	if err := in.decoder.Message("body", request.JSON, request.Body); err != nil {
		in.reset()
		return source.Encoded{}, err
	}
	return in.Drain()
}

func partialOf(records *servicemap.Records) otlp.Partial {
	var causes []string
	for _, reason := range slices.Sorted(maps.Keys(records.Skipped)) {
		causes = append(causes, fmt.Sprintf("%d %s", records.Skipped[reason], reason))
	}
	if len(records.Problems) > 0 {
		causes = append(causes, fmt.Sprintf("span %d: %s", records.Problems[0].Line, records.Problems[0].Detail))
	}
	return otlp.Partial{Rejected: int64(records.Read - records.Accepted), Reason: strings.Join(causes, "; ")}
}
