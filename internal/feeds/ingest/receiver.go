// Package ingest takes flow logs into a server so that each record counts once: the receiving side, the sending side,
// and the following of folders. docs/server.md describes the protocol.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/sinks"
)

// The defaults of Limits.
const (
	DefaultMaxBody      = 2 << 30
	DefaultPatience     = time.Second
	DefaultStoreTimeout = 15 * time.Second
)

const (
	// maxRows bounds the memory of one request, whose sums are held until they are stored.
	maxRows = 4 * source.FullRows
	// maxOthers does so for spans and samples.
	maxOthers = 16 * source.FullBytes
	// maxHeld bounds Parquet or an answer of Loki inside gzip, which can only be read from memory.
	maxHeld = 64 << 20
	// clockSkew is how far ahead of the server's clock a record may start.
	clockSkew = time.Hour
	// Each core serves eight small requests, which mostly wait for the store, or one large one and two small.
	placesPerCore, placesOfLarge = 8, 6
	// mostConflicts is how often a request starts again because others stored some of its lines meanwhile.
	mostConflicts = 8
	// settleLimit bounds a wait for records to become visible.
	settleLimit = 30 * time.Second
)

// Limits bounds what requests may cost. Zero values take the defaults.
type Limits struct {
	// MaxBody is the most bytes of a body, both as sent and decompressed.
	MaxBody int64
	// Buffers is how many bytes of bodies are held in memory. The rest wait in files in TempDir.
	Buffers int64
	TempDir string
	// Room, if set, returns an error while those files would take space that the store needs.
	Room func() error
	// Patience is how long a request waits for its turn, and StoreTimeout how long for the store.
	Patience, StoreTimeout time.Duration
}

// Receiver stores requests. It is safe for concurrent use.
type Receiver struct {
	pipeline *pipeline.Pipeline
	limits   Limits
	spool    *spool
	places   *semaphore.Weighted
	format1  format1Check
}

// NewReceiver returns a receiver that feeds the pipeline.
func NewReceiver(p *pipeline.Pipeline, limits Limits) *Receiver {
	limits.MaxBody = cmp.Or(limits.MaxBody, DefaultMaxBody)
	limits.Patience = cmp.Or(limits.Patience, DefaultPatience)
	limits.StoreTimeout = cmp.Or(limits.StoreTimeout, DefaultStoreTimeout)
	return &Receiver{pipeline: p, limits: limits, spool: newSpool(limits), places: semaphore.NewWeighted(int64(placesPerCore * runtime.GOMAXPROCS(0)))}
}

// Answer says what became of a request.
type Answer struct {
	Records *servicemap.Records `json:"records"`
	// Refused is set for a piece with no usable record, which was not stored.
	Refused bool    `json:"refused,omitempty" doc:"Only for a piece: it held no usable record, and was not stored."`
	Visible bool    `json:"visible,omitempty" doc:"With wait=true: queries now show the records."`
	Waiting Periods `json:"waiting,omitempty" doc:"Only for a piece: the times of its records that cannot count now."`
}

// take has store fill and commit a write, and again for as long as another request gets in between.
func (r *Receiver) take(
	ctx context.Context, feed string, content *io.SectionReader, store func(*write) (Answer, error),
) (Answer, error) {
	turn := &turn{receiver: r, content: content}
	defer turn.end()
	// A plain body in memory costs little until it is summed, so it need not hold a place while the store is read.
	if _, held := heldBytes(content); !held || startsWith(content, gzipMagic) {
		if err := turn.await(ctx); err != nil {
			return Answer{}, err
		}
	}
	for ; turn.conflicts < mostConflicts; turn.conflicts++ {
		if answer, err := store(r.newWrite(feed, turn)); !errors.Is(err, sinks.ErrConflict) {
			return answer, err
		}
	}
	return Answer{}, ErrBusy
}

// openPeriod is the times of the flow records that count now.
func (r *Receiver) openPeriod() Period {
	env := r.pipeline.Env
	earliest := env.History.Earliest(calls.Network)
	return Period{max(earliest, 1), env.Now().Add(clockSkew).Unix()}
}

// turn is a request's place among those being summed.
type turn struct {
	receiver *Receiver
	content  *io.SectionReader
	// places is how many it holds.
	places int64
	// conflicts is how often the request has started again.
	conflicts int
}

// await waits briefly for a place and for credit, unless the request has them.
func (t *turn) await(ctx context.Context) error {
	if t.places > 0 {
		return nil
	}
	r := t.receiver
	ctx, cancel := context.WithTimeout(ctx, r.limits.Patience)
	defer cancel()
	places := int64(1)
	if t.content.Size() > smallBody || startsWith(t.content, gzipMagic) {
		places = placesOfLarge
	}
	if r.places.Acquire(ctx, places) != nil {
		return ErrBusy
	}
	t.places = places
	if r.pipeline.Source.AwaitCredit(ctx) != nil {
		return ErrBusy
	}
	return nil
}

func (t *turn) end() { t.receiver.places.Release(t.places) }

// check fails once the request has been given up.
func check(ctx context.Context) error {
	if ctx.Err() != nil {
		return unavailable(ctx.Err())
	}
	return nil
}

// Settle returns once queries show all that has been acknowledged.
func (r *Receiver) Settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	if err := r.pipeline.Settle(ctx); err != nil {
		return fmt.Errorf("%w: the map is not yet up to date: %w", ErrUnavailable, err)
	}
	return nil
}
