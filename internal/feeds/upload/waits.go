package upload

import (
	"context"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// wait says that those records of a piece's lines whose times are in the period have not counted, because they were too
// old or in the future. A document is taken as lines that are always sent together.
type wait struct {
	From int `json:"from,omitempty"`
	To   int `json:"to"`
	Period
	// In is set if the lines repeat those of another piece, where they stand Shift lines further on. That piece's own
	// waits then decide, so that the records count once whichever input brings them.
	In    string `json:"in,omitempty"`
	Shift int    `json:"shift,omitempty"`
}

// within returns the part of the wait that is among these lines.
func (w wait) within(from, to int) (_ wait, found bool) {
	w.From = max(w.From, from)
	w.To = min(w.To, to)
	return w, w.From < w.To
}

// waitsOfRepeat returns the waits that lines take on from the piece that they repeat.
func waitsOfRepeat(lines repeat, original *receipt) (waits []wait) {
	for _, theirs := range original.Waits {
		if part, found := theirs.within(lines.From+lines.Shift, lines.To+lines.Shift); found {
			waits = append(waits, wait{
				From: part.From - lines.Shift, To: part.To - lines.Shift, Period: part.Period,
				In: lines.In, Shift: lines.Shift,
			})
		}
	}
	return waits
}

// recount counts those waiting records of a stored piece that the server takes by now. The piece's lines from..to stand
// in the text, shift lines further on.
func (w *write) recount(ctx context.Context, stored *receipt, from, to int, text *text, shift int) error {
	var waits []wait
	for _, whole := range stored.Waits {
		part, found := whole.within(from, to)
		if !found || !part.overlaps(w.open) {
			waits = append(waits, whole)
			continue
		}
		left, err := w.countWaiting(ctx, part, text, shift)
		if err != nil {
			return err
		}
		if before, found := whole.within(whole.From, part.From); found {
			waits = append(waits, before)
		}
		if after, found := whole.within(part.To, whole.To); found {
			waits = append(waits, after)
		}
		waits = append(waits, left...)
		stored.changed = true
	}
	stored.Waits = waits
	return nil
}

// countWaiting returns what is left of the wait.
func (w *write) countWaiting(ctx context.Context, waiting wait, text *text, shift int) ([]wait, error) {
	if waiting.In == "" {
		sink := &timely{Sink: w.batch, open: w.open, only: waiting.Period}
		err := w.decode(ctx, text.piece, text.between(waiting.From+shift, waiting.To+shift), sink)
		return sink.waits(waiting.From, waiting.To), err
	}
	original, err := w.piece(ctx, waiting.In)
	if err != nil {
		return nil, err
	}
	err = w.recount(ctx, original, waiting.From+waiting.Shift, waiting.To+waiting.Shift, text, shift-waiting.Shift)
	return waitsOfRepeat(repeat{From: waiting.From, To: waiting.To, In: waiting.In, Shift: waiting.Shift}, original), err
}

// timely passes on the records that the server takes, and notes the times of those that it does not.
type timely struct {
	flow.Sink
	open Period
	// only, unless empty, leaves out the records of other times, which have been accounted for before.
	only Period
	// linesBefore is added to the numbers of lines.
	linesBefore    int64
	tooOld, future Period
}

func (t *timely) wanted(start int64) bool { return t.only.Empty() || t.only.holds(start) }

// Accept implements flow.Sink.
func (t *timely) Accept(records []flow.Record) {
	if t.only.Empty() && allWithin(records, t.open) {
		t.Sink.Accept(records)
		return
	}
	next := 0
	for i := range records {
		if t.takes(records[i].Start) {
			continue
		}
		if next < i {
			t.Sink.Accept(records[next:i])
		}
		next = i + 1
	}
	if next < len(records) {
		t.Sink.Accept(records[next:])
	}
}

// takes accounts for a record that it refuses, unless that was done before. The sink accounts for one with no time.
func (t *timely) takes(start int64) bool {
	switch {
	case !t.wanted(start):
	case t.open.holds(start) || start <= 0:
		return true
	case start > t.open.Last:
		t.future.include(start)
		t.Sink.Skip(flow.Skip{Reason: flow.Future})
	default:
		t.tooOld.include(start)
		t.Sink.Skip(flow.Skip{Reason: flow.TooOld})
	}
	return false
}

func allWithin(records []flow.Record, period Period) bool {
	for i := range records {
		if !period.holds(records[i].Start) {
			return false
		}
	}
	return true
}

// Skip implements flow.Sink.
func (t *timely) Skip(skip flow.Skip) {
	if t.wanted(skip.Start) {
		skip.Line += t.linesBefore
		t.Sink.Skip(skip)
	}
}

func (t *timely) waits(from, to int) (waits []wait) {
	for _, period := range []Period{t.tooOld, t.future} {
		if !period.Empty() && from < to {
			waits = append(waits, wait{From: from, To: to, Period: period})
		}
	}
	return waits
}
