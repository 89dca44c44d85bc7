package upload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The names of claims start with what they are for.
const (
	claimPrefix = "http/"

	keyClaim   = "http/key/"
	pieceClaim = "http/lines/"
	entryClaim = "http/entry/"
	// adoptionClaim says that a request with a key has been taken for lines that came without one.
	adoptionClaim = "http/adopted/"
	// growthClaim says that an input got a further piece on some day, which keeps its earlier ones from being forgotten.
	growthClaim = "http/grown/"
	// format1Claim is a piece in a group of its own. It is only read: a change is stored under pieceClaim.
	format1Claim = "http/piece/"
)

// claimGroup is that of all claims that are written, since one request may change any of them. A request with new
// lines only adds keys, which an engine can do beside other such requests.
const claimGroup = "http"

// receipt is written together with the sums of a request or a piece, as a line of JSON and then the line hashes.
type receipt struct {
	// Sender tells a repeat of the request from another: it is the hash of a body, or the attempt of a piece.
	Sender  string              `json:"sender,omitempty"`
	Records *servicemap.Records `json:"records,omitempty"`
	// At is when it was stored, in Unix seconds.
	At int64 `json:"at"`
	Place
	// Keyed is set for a piece that came in a request with an idempotency key.
	Keyed bool `json:"keyed,omitempty"`
	// Repeats has the stretches of lines that other pieces had already.
	Repeats []repeat `json:"repeats,omitempty"`
	Waits   []wait   `json:"waits,omitempty"`
	// Entries names those that lead to the piece, without entryClaim, so that they can go with it.
	Entries []string `json:"entries,omitempty"`
	hashes  lineHashes

	name string
	// before is the value in claimGroup, and changed is set if the receipt must be written.
	before  []byte
	changed bool
}

func (r *receipt) exists() bool { return r.At != 0 }

func (r *receipt) encode() []byte {
	line, _ := json.Marshal(r) // strings and numbers cannot fail
	return slices.Concat(line, []byte{'\n'}, r.hashes)
}

func (r *receipt) decode(value []byte) error {
	if value == nil {
		return nil
	}
	var line []byte
	line, r.hashes, _ = bytes.Cut(value, []byte{'\n'})
	return json.Unmarshal(line, r)
}

func (r *receipt) waiting() (periods Periods) {
	for _, waiting := range r.Waits {
		periods = periods.With(waiting.Period)
	}
	return periods
}

func (r *receipt) stored(open Period) Stored {
	return Stored{Hashes: r.hashes, Unchained: r.Input != "", Waiting: r.waiting(), Open: open}
}

// inferWaits gives a piece of format 1 what its account proves. That did not note the retention, so where some records
// counted and others were too old, nothing tells which.
func (r *receipt) inferWaits() {
	if r.Records == nil {
		return
	}
	latest := r.At + int64(admit.ClockSkew/time.Second)
	if r.Records.Accepted == 0 && r.Records.Skipped[string(flow.TooOld)] > 0 {
		r.Waits = append(r.Waits, wait{To: r.hashes.lines(), Period: Period{1, latest}})
	}
	if r.Records.Skipped[string(flow.Future)] > 0 {
		r.Waits = append(r.Waits, wait{To: r.hashes.lines(), Period: Period{latest + 1, math.MaxInt64}})
	}
}

func (r *Receiver) claimed(ctx context.Context, group string, names ...string) (values [][]byte, err error) {
	err = r.gate.Store(ctx, func(ctx context.Context) error {
		values, err = r.member.Source.Claimed(ctx, group, names...)
		return err
	})
	return values, err
}

// findReceipt looks for a claim, or else for the one that format 1 would have. It never returns nil.
// It reads other claims too, which saves a round trip.
func (r *Receiver) findReceipt(
	ctx context.Context, name, inFormat1 string, others ...string,
) (*receipt, [][]byte, error) {
	found := &receipt{name: name}
	older := [][]byte{nil}
	var reads errgroup.Group
	if source.Together(inFormat1, claimGroup) || r.mayHaveFormat1(ctx) {
		reads.Go(func() (err error) {
			older, err = r.claimed(ctx, inFormat1, inFormat1)
			return err
		})
	}
	values, err := r.claimed(ctx, claimGroup, append([]string{name}, others...)...)
	if err := cmp.Or(reads.Wait(), err); err != nil {
		return found, nil, err
	}
	found.before = values[0]
	value := found.before
	if value == nil {
		value = older[0]
	}
	if err := found.decode(value); err != nil {
		return found, nil, admit.Unavailable(err)
	}
	return found, values[1:], nil
}

func (r *Receiver) findPiece(ctx context.Context, name string, others ...string) (*receipt, [][]byte, error) {
	found, values, err := r.findReceipt(ctx, pieceClaim+name, format1Claim+name, others...)
	if found.before == nil {
		found.inferWaits()
	}
	return found, values, err
}
