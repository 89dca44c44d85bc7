package upload

import (
	"context"
	"crypto/rand"
	"io"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// transfer is the sending of one input.
type transfer struct {
	*Sender
	name string
	// patient is set if the input is tried again when it changes, so that what is unfinished in it can wait.
	patient bool
	// posted is set for the body of a request. Its last line is whole, its known lines are put too, so that the answer
	// accounts for them, and its sender does the retrying.
	posted bool
	// copiesOnly spares the look-ups for documents that this one starts with.
	copiesOnly bool
	// lastHead is the format that the input had before it was truncated, which took its header.
	lastHead []byte
	// at is where to begin, and afterwards where to go on.
	at     Cursor
	feed   *feed
	report Report
	// reading has the goroutines of the feeds.
	reading sync.WaitGroup
	// rewritten is set if feed holds the records of a document as lines.
	rewritten bool
}

// sendFile sends the file that has the transfer's name.
func (t *transfer) sendFile(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	file, err := readers.File{Name: t.name}.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	return t.send(ctx, file)
}

func (t *transfer) send(ctx context.Context, file io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.at.resume(file) {
		t.feed = newFeed(ctx, &t.reading, func() (io.Reader, error) { return file, nil })
		return t.sendLines(ctx)
	}
	t.at = Cursor{}
	t.feed = newFeed(ctx, &t.reading, func() (io.Reader, error) { return t.content(file) })
	return t.sendFeed(ctx)
}

// sendFeed sends an input from its start.
func (t *transfer) sendFeed(ctx context.Context) error {
	for {
		if err := t.feed.fill(ctx, format.HeadSize); err != nil {
			return err
		}
		// While a pipe is slow, only whole lines are evidence.
		head := t.feed.data
		complete := t.feed.ended || len(t.feed.data) >= format.HeadSize
		if !complete {
			head = wholeLines(head, len(head))
		}
		preamble, lineBased := readers.Preamble(head, t.Options)
		if complete && len(preamble) == 0 && t.hasLostItsHeader(head) {
			head = t.lastHead
			lineBased = true
		}
		switch {
		case lineBased:
			t.at.offset = t.feed.hole
			t.at.begin(preamble, head, t.Options)
			t.feed.data = t.feed.data[len(preamble):]
			return t.sendLines(ctx)
		case !complete:
		case !t.rewritten && readers.HasLines(head, t.Options):
			t.feed = t.feed.asLines(ctx, t.Options, &t.reading)
			t.rewritten = true
		default:
			return t.sendWhole(ctx)
		}
	}
}

// hasLostItsHeader reports whether the input can only be read as it was before.
func (t *transfer) hasLostItsHeader(head []byte) bool {
	return len(t.lastHead) > 0 && readers.ShapeOf(head, t.Options) == readers.Unrecognised
}

// content is the same however the file is compressed or encoded.
func (t *transfer) content(file io.Reader) (io.Reader, error) {
	if t.Progress != nil {
		file = io.TeeReader(file, t.Progress)
	}
	plain, err := readers.Content(file, 0)
	if err != nil {
		return nil, err
	}
	return skipHole(plain), nil
}

func (t *transfer) try(ctx context.Context, call func() error) error {
	if t.posted {
		return call()
	}
	return t.retry(ctx, call)
}

func (t *transfer) find(ctx context.Context, name string) (stored Stored, err error) {
	err = t.try(ctx, func() error {
		stored, err = t.To.Find(ctx, name)
		return err
	})
	return stored, err
}

func (t *transfer) put(ctx context.Context, piece Piece) (answer Answer, err error) {
	piece.Attempt = rand.Text()
	piece.Options = t.Options
	err = t.try(ctx, func() error {
		answer, err = t.To.Put(ctx, piece)
		return err
	})
	if err != nil {
		return answer, err
	}
	for i := range answer.Records.Problems {
		answer.Records.Problems[i].Input = t.name
		answer.Records.Problems[i].Line += piece.Line
	}
	return answer, nil
}

// known passes so many bytes of a stored piece, and sends them again if some of its records can count by now.
func (t *transfer) known(ctx context.Context, stored Stored, size int64, again func() Piece) error {
	t.report.Known += size
	if !t.posted && !stored.Waiting.Overlap(stored.Open) {
		t.report.Waiting = t.report.Waiting.With(stored.Waiting...)
		return nil
	}
	piece := again()
	piece.Again = true
	answer, err := t.put(ctx, piece)
	if err != nil {
		return err
	}
	// Any that the server takes now are in other lines of the piece, which this input need not have.
	answer.Waiting = answer.Waiting.without(stored.Open)
	return t.account(answer)
}

// account adds an answer to the report, and returns why its piece was refused.
func (t *transfer) account(answer Answer) error {
	t.report.Add(answer.Records)
	t.report.Waiting = t.report.Waiting.With(answer.Waiting...)
	if answer.Refused && answer.Records.Read > 0 {
		return unusable(answer.Records)
	}
	return nil
}

// nothingCounted fails for an input that was stored only for its records to count later.
func (t *transfer) nothingCounted() error {
	records := t.report.Records()
	if t.report.Known > 0 || usable(records) || !Untimely(records) {
		return nil
	}
	return unusable(records)
}
