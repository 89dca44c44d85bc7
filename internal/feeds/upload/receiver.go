// Package upload takes files and bodies into a server so that each record counts once: the sending side and the
// receiving side. docs/server.md describes the protocol.
package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/sinks"
)

// DefaultMaxBody is that of Limits.
const DefaultMaxBody = 2 << 30

const (
	// maxRows bounds the memory of one request, whose sums are held until they are stored.
	maxRows = 4 * source.FullRows
	// maxOthers does so for spans and samples.
	maxOthers = 16 * source.FullBytes
	// maxHeld bounds Parquet or an answer of Loki inside gzip, which can only be read from memory.
	maxHeld = 64 << 20
	// placesOfLarge leaves a core to one large request and two small.
	placesOfLarge = admit.PlacesPerCore - 2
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

// Member is what a receiver needs of the member that it feeds.
type Member struct {
	Env    *actors.Env
	Source *source.Source
	// Settle returns once queries show all that has been committed.
	Settle func(context.Context) error
}

// Receiver stores requests. It is safe for concurrent use.
type Receiver struct {
	member  Member
	limits  Limits
	gate    *admit.Gate
	spool   *spool
	format1 format1Check
}

// NewReceiver returns a receiver that has started nothing.
func NewReceiver(member Member, limits Limits) *Receiver {
	limits.MaxBody = cmp.Or(limits.MaxBody, DefaultMaxBody)
	waits := admit.Limits{Patience: limits.Patience, StoreTimeout: limits.StoreTimeout}
	gate := admit.NewGate(waits, member.Source.AwaitCredit)
	return &Receiver{member: member, limits: limits, gate: gate, spool: newSpool(limits)}
}

// Hold reads a body of the given size, which is negative if unknown. Call release even after an error.
func (r *Receiver) Hold(body io.Reader, size int64) (content *io.SectionReader, release func(), err error) {
	return r.spool.hold(body, size)
}

// Layers returns those whose inputs it takes besides flow logs.
func (r *Receiver) Layers() source.Layers { return r.member.Source.Layers }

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
	return Answer{}, admit.ErrBusy
}

// openPeriod is the times of the flow records that count now.
func (r *Receiver) openPeriod() Period {
	env := r.member.Env
	earliest := env.History.Earliest(calls.Network)
	return Period{max(earliest, 1), env.Now().Add(admit.ClockSkew).Unix()}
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
	places := int64(1)
	if t.content.Size() > smallBody || startsWith(t.content, gzipMagic) {
		places = placesOfLarge
	}
	if err := t.receiver.gate.Enter(ctx, places); err != nil {
		return err
	}
	t.places = places
	return nil
}

func (t *turn) end() { t.receiver.gate.Leave(t.places) }

// check fails once the request has been given up.
func check(ctx context.Context) error {
	if ctx.Err() != nil {
		return admit.Unavailable(ctx.Err())
	}
	return nil
}

// Settle returns once queries show all that has been acknowledged.
func (r *Receiver) Settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	if err := r.member.Settle(ctx); err != nil {
		return fmt.Errorf("%w: the map is not yet up to date: %w", admit.ErrUnavailable, err)
	}
	return nil
}
