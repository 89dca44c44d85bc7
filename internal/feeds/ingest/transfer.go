package ingest

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// transfer is the sending of one input.
type transfer struct {
	*Sender
	name string
	// patient is set if the input is tried again when it changes, so that what is unfinished in it can wait.
	patient bool
	// at is where to begin, and afterwards where to go on.
	at     cursor
	feed   *feed
	report Report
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
		t.feed = newFeed(ctx, func() (io.Reader, error) { return file, nil })
		return t.sendLines(ctx)
	}
	t.at = cursor{}
	t.feed = newFeed(ctx, func() (io.Reader, error) { return t.content(file) })
	for {
		if err := t.feed.fill(ctx, format.HeadSize); err != nil {
			return err
		}
		// While a pipe is slow, only whole lines are evidence.
		head, complete := t.feed.data, t.feed.ended || len(t.feed.data) >= format.HeadSize
		if !complete {
			head = wholeLines(head, len(head))
		}
		if preamble, lineBased := readers.Preamble(head, t.Options); lineBased {
			t.at.begin(preamble, head)
			t.feed.data = t.feed.data[len(preamble):]
			return t.sendLines(ctx)
		}
		if complete && !t.rewritten && readers.HasLines(head, t.Options) {
			t.feed, t.rewritten = t.feed.asLines(ctx, t.Options), true
		} else if complete {
			return t.sendWhole(ctx)
		}
	}
}

// content is the same however the file is compressed or encoded.
func (t *transfer) content(file io.Reader) (io.Reader, error) {
	if t.Progress != nil {
		file = io.TeeReader(file, t.Progress)
	}
	plain, err := readers.Decompress(file)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(plain)
	if start, err := buffered.Peek(2); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if bytes.Equal(start, []byte{0xff, 0xfe}) || bytes.Equal(start, []byte{0xfe, 0xff}) {
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
	}
	return buffered, nil
}

func (t *transfer) marks(ctx context.Context, name string) (marks []byte, err error) {
	err = t.retry(ctx, func() error {
		marks, err = t.To.Marks(ctx, name)
		return err
	})
	return marks, err
}

// put sends a piece that follows so many lines of the input.
func (t *transfer) put(ctx context.Context, piece Piece, linesBefore int64) (answer Answer, err error) {
	piece.Attempt, piece.Options = rand.Text(), t.Options
	err = t.retry(ctx, func() error {
		answer, err = t.To.Put(ctx, piece)
		return err
	})
	if err != nil {
		return answer, err
	}
	for i := range answer.Records.Problems {
		answer.Records.Problems[i].Input = t.name
		answer.Records.Problems[i].Line += linesBefore
	}
	return answer, nil
}

// account adds an answer to the report, and returns why its piece was refused.
func (t *transfer) account(answer Answer) error {
	t.report.Add(answer.Records)
	if answer.Refused && answer.Records.Read > 0 {
		return unusable(answer.Records)
	}
	return nil
}
