package upload

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// retryOthers is how far time must move before spans or samples that were in the future are worth sending again.
const retryOthers = 10 * 60

// write is the records of a request, with all that must be stored together with them. It shows its own changes.
// Its commit fails with sinks.ErrConflict if another write has made one of them first.
type write struct {
	*Receiver
	feed string
	turn *turn
	// batch is nil until begin.
	batch *source.Batch
	open  Period
	// posted is set for a whole body, whose lines are numbered from its start.
	posted bool
	// keyed is set for a body with an idempotency key, whose known lines count too.
	keyed bool

	pieces  map[string]*receipt
	entries map[string][]byte
	claims  []source.Claim
	waiting Periods
	// duplicates counts the records that were left out because they had been stored.
	duplicates uint64
	// fresh is set once some line is new, and metKey once a known one had come with a key.
	fresh, metKey bool
	// otherLayer is set once the content has proved to be spans or samples.
	otherLayer bool
	// sink is that of the content which is being decoded.
	sink flow.Sink
}

func (r *Receiver) newWrite(feed string, turn *turn) *write {
	return &write{
		Receiver: r, feed: feed, turn: turn, open: r.openPeriod(),
		pieces: map[string]*receipt{}, entries: map[string][]byte{},
	}
}

// begin starts the batch, unless it has been started.
func (w *write) begin(ctx context.Context) error {
	if w.batch != nil {
		return nil
	}
	if err := w.turn.await(ctx); err != nil {
		return err
	}
	w.batch = w.member.Source.Begin(summing.Rules{Feed: w.feed, NeedTime: true, Latest: w.open.Last, Takes: w.takes})
	return nil
}

func (w *write) takes(start int64) bool {
	sink, sorts := w.sink.(*timely)
	return !sorts || sink.takes(start)
}

// piece returns the receipt of a piece, which need not exist. It loads the probes' entries in the same read.
func (w *write) piece(ctx context.Context, name string, probes ...probe) (*receipt, error) {
	if found := w.pieces[name]; found != nil {
		return found, w.loadEntries(ctx, probes)
	}
	names := w.unloaded(probes)
	found, values, err := w.findPiece(ctx, name, names...)
	if err == nil {
		w.pieces[name] = found
		w.noteEntries(names, values)
	}
	return found, err
}

func (w *write) loadEntries(ctx context.Context, probes []probe) error {
	names := w.unloaded(probes)
	if len(names) == 0 {
		return nil
	}
	values, err := w.claimed(ctx, claimGroup, names...)
	w.noteEntries(names, values)
	return err
}

func (w *write) unloaded(probes []probe) (names []string) {
	for _, next := range probes {
		if _, loaded := w.entries[next.name]; !loaded {
			names = append(names, next.name)
		}
	}
	return names
}

func (w *write) noteEntries(names []string, values [][]byte) {
	for i, value := range values {
		w.entries[names[i]] = value
	}
}

// enter adds an entry that has been looked for, unless there is one, and reports whether it did.
func (w *write) enter(name string, value []byte) bool {
	if w.entries[name] != nil {
		return false
	}
	w.entries[name] = value
	w.claims = append(w.claims, source.Claim{Name: name, After: value})
	return true
}

// meet notes that the request has lines of a stored piece.
func (w *write) meet(stored *receipt) { w.metKey = w.metKey || stored.Keyed }

// add counts what is new in a piece.
func (w *write) add(ctx context.Context, piece Piece) error {
	text := newText(piece)
	if piece.HasLines() && !piece.Again {
		text.probes = probesOf(text)
		if !w.keyed { // whose sender tells its requests apart by their keys
			text.probes = append(text.probes, probesAtEnds(text)...)
		}
	}
	stored, err := w.piece(ctx, piece.Name, text.probes...)
	if err != nil {
		return err
	}
	if err := w.begin(ctx); err != nil {
		return err
	}
	switch {
	case piece.Again:
		err = w.addAgain(ctx, stored, text)
	case stored.exists():
		return ErrTaken
	default:
		err = w.addNew(ctx, stored, text)
	}
	w.waiting = w.waiting.With(stored.waiting()...)
	return cmp.Or(text.failure, err)
}

func (w *write) addNew(ctx context.Context, stored *receipt, text *text) (err error) {
	piece := text.piece
	var repeats []repeat
	if piece.HasLines() {
		if repeats, err = w.findRepeats(ctx, text); err != nil {
			return err
		}
	}
	sink := w.sinkFor(piece)
	if err := w.decode(ctx, piece, text.without(repeats), sink); err != nil {
		return err
	}
	var waits []wait
	var repeated uint64
	next := 0
	for _, lines := range repeats {
		waits = append(waits, sink.waits(next, lines.From)...)
		next = lines.To
		original := w.pieces[lines.In]
		repeated += uint64(lines.To - lines.From)
		if err := w.addKnown(ctx, original, text, lines); err != nil {
			return err
		}
		waits = append(waits, waitsOfRepeat(lines, original)...)
	}
	waits = append(waits, sink.waits(next, text.hashes().lines())...)
	w.fresh = w.fresh || !piece.HasLines() || repeated < text.hashes().records()
	*stored = receipt{
		Sender: piece.Attempt, At: w.member.Env.Now().Unix(), Place: piece.Place, Keyed: w.keyed,
		Repeats: repeats, Waits: waits, Entries: text.entered, hashes: piece.Hashes,
		name: stored.name, changed: true,
	}
	return nil
}

func (w *write) addAgain(ctx context.Context, stored *receipt, text *text) error {
	w.meet(stored)
	return w.addKnown(ctx, stored, text, repeat{To: text.hashes().lines(), Shift: text.piece.AfterLines})
}

// addKnown deals with lines that a stored piece has.
func (w *write) addKnown(ctx context.Context, stored *receipt, text *text, lines repeat) error {
	if w.keyed {
		sink := w.sinkFor(text.piece)
		sink.linesBefore += int64(lines.From)
		return w.decode(ctx, text.piece, text.between(lines.From, lines.To), sink)
	}
	before := w.batch.Records().Read
	if err := w.recount(ctx, stored, lines.From+lines.Shift, lines.To+lines.Shift, text, -lines.Shift); err != nil {
		return err
	}
	if text.piece.Again && !w.posted {
		return nil // a sender accounts for what it found stored
	}
	known, err := w.countRecords(ctx, text, lines)
	w.duplicates += known - min(known, w.batch.Records().Read-before)
	return err
}

func (w *write) countRecords(ctx context.Context, text *text, lines repeat) (uint64, error) {
	if text.piece.HasLines() {
		return text.hashes()[lines.From*hashSize : lines.To*hashSize].records(), nil
	}
	var count counter
	err := w.decode(ctx, text.piece, text.piece.Content, &count)
	return uint64(count), err
}

// counter is a flow.Sink.
type counter uint64

func (c *counter) Accept(records []flow.Record) { *c += counter(len(records)) }
func (c *counter) Skip(flow.Skip)               { *c++ }

func (w *write) sinkFor(piece Piece) *timely {
	sink := &timely{Sink: w.batch, open: w.open}
	if w.posted {
		sink.linesBefore = piece.Line
	}
	return sink
}

// decode reads content, which is all or part of the piece's.
func (w *write) decode(ctx context.Context, piece Piece, content *io.SectionReader, sink flow.Sink) error {
	add := func(chunk flow.Chunk) error {
		if err := chunk.Decode(sink); err != nil {
			return err
		}
		if w.batch.Rows() > maxRows {
			return fmt.Errorf("%w: over %d distinct flows; send it in parts", readers.ErrTooLarge, maxRows)
		}
		return check(ctx)
	}
	w.sink = sink
	options := piece.Options
	options.Others = w.member.Source.Layers
	options.Divert = func(name, format string, content io.Reader) error {
		w.otherLayer = !piece.HasLines()
		return w.batch.Others.Read(name, format, content, func() error {
			if w.batch.Others.Size() > maxOthers {
				return fmt.Errorf("%w: over %d MiB to store; send it in parts", readers.ErrTooLarge, maxOthers>>20)
			}
			return check(ctx)
		})
	}
	if len(piece.Head) > 0 {
		options.Growing = true // a sender adds the last newline of a finished input
		return readers.SplitLines(bodyName, piece.Head, fromStart(content), options, add)
	}
	return w.splitWhole(content, options, add)
}

// bodyName stands for a request's content in messages.
const bodyName = "body"

// splitWhole reads content that stands alone, within the limits of a request.
func (r *Receiver) splitWhole(content *io.SectionReader, options readers.Options, add func(flow.Chunk) error) error {
	options.MaxBytes = r.limits.MaxBody
	options.MaxHeld = maxHeld
	return readers.SplitMessage(bodyName, fromStart(content), options, add)
}

// answer accounts for the write. Nothing may be added afterwards.
func (w *write) answer() Answer {
	records := w.batch.Records()
	if w.duplicates > 0 {
		records.Read += w.duplicates
		records.Skipped[string(flow.Duplicate)] += w.duplicates
	}
	if w.otherLayer && records.Skipped[string(flow.TooOld)] > 0 && w.open.First > 1 {
		w.waiting = w.waiting.With(Period{1, w.open.First - 1})
	}
	if w.otherLayer && records.Skipped[string(flow.Future)] > 0 {
		w.waiting = w.waiting.With(Period{w.open.Last + retryOthers, math.MaxInt64})
	}
	if w.otherLayer && Untimely(records) {
		// Spans and samples count once by their own identity, so all of the input can simply be sent again.
		clear(w.pieces)
	}
	return Answer{Records: records, Waiting: w.waiting}
}

func (w *write) usable(records *servicemap.Records) bool { return w.duplicates > 0 || usable(records) }

func (w *write) commit(ctx context.Context) error {
	claims := source.Claims{Group: claimGroup, Changes: w.claims}
	for _, stored := range w.pieces {
		if stored.changed {
			claims.Changes = append(claims.Changes, w.claimOf(stored))
		}
	}
	growth, err := w.growthClaims(ctx)
	if err != nil {
		return err
	}
	claims.Changes = append(claims.Changes, growth...)
	return w.gate.Store(ctx, func(ctx context.Context) error { return w.batch.Commit(ctx, claims) })
}

// claimOf dates a receipt anew with each change, since records that waited may be as late as now.
func (w *write) claimOf(stored *receipt) source.Claim {
	now := w.member.Env.Now()
	stored.At = now.Unix()
	return source.Claim{Name: stored.name, Before: stored.before, After: stored.encode(), Review: now.Add(firstReview)}
}
