package upload

import (
	"context"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// DefaultPieceSize is the most bytes of lines in a piece. The larger it is, the more records share each stored row.
const DefaultPieceSize = 28 << 20

// MaxPrefix bounds the bytes of the line hashes of a piece, and of its head.
const MaxPrefix = 1 << 20

// Piece is a part of an input, which is stored under a name that only its first sender gets.
type Piece struct {
	Name string
	// Attempt is random, and the same when the piece is sent again because its answer was lost.
	Attempt string
	// Hashes let a later sender tell how much of its own input the piece covers.
	Hashes []byte
	Place
	// Head gives the format of Content if that is lines, as in readers.SplitLines. Otherwise Content stands alone.
	Head    []byte
	Content *io.SectionReader
	Options readers.Options
	// Keep stores the piece even if no record in it is usable.
	Keep bool
	// Again says that the piece is stored, and that Content is its lines from AfterLines on, or all of a document.
	// Only the records that were left waiting count.
	Again bool
}

// Place says where a piece of lines stands in its input. It is zero in format 1. A part that was
// added to a document has only After, which names the first part.
type Place struct {
	// Input is the name of the input's first piece.
	Input string `json:"input,omitempty"`
	// Line is how many lines of the input come before.
	Line int64 `json:"line,omitempty"`
	// After is the name of the piece before, of which the input has the first AfterLines lines.
	After      string `json:"after,omitempty"`
	AfterLines int    `json:"after_lines,omitempty"`
}

// Stored is what a server tells of a piece.
type Stored struct {
	Hashes    []byte  `json:"marks" doc:"Null if there is no such piece."`
	Unchained bool    `json:"unchained,omitempty" doc:"Each hash is of its own line, not of all lines so far."`
	Waiting   Periods `json:"waiting,omitempty" doc:"The times of its records that were too old or in the future."`
	Open      Period  `json:"open" doc:"The times of the records that the server takes now."`
}

// Destination is a server, near or far.
type Destination interface {
	// Find tells of the piece with this name, which has no line hashes if there is no such piece.
	Find(ctx context.Context, name string) (Stored, error)
	// Put returns once the piece is durable. It fails with ErrTaken if another attempt has the name.
	Put(ctx context.Context, piece Piece) (Answer, error)
	// Settle returns once queries show all that has been put.
	Settle(ctx context.Context) error
}

// Local returns the receiver as a Destination whose records come from the named feed.
func (r *Receiver) Local(feed string) Destination { return local{r, feed} }

type local struct {
	*Receiver
	feed string
}

func (l local) Find(ctx context.Context, name string) (Stored, error) {
	found, _, err := l.findPiece(ctx, name)
	return found.stored(l.openPeriod()), err
}

func (l local) Put(ctx context.Context, piece Piece) (Answer, error) {
	return l.take(ctx, l.feed, piece.Content, func(w *write) (Answer, error) {
		earlier, err := w.piece(ctx, piece.Name)
		switch {
		case err != nil:
			return Answer{}, err
		case earlier.exists() && !piece.Again && earlier.Sender == piece.Attempt:
			return Answer{Records: earlier.Records, Waiting: earlier.waiting()}, nil
		}
		if err := w.add(ctx, piece); err != nil {
			return Answer{}, err
		}
		answer := w.answer()
		if !w.usable(answer.Records) && !piece.Keep && !piece.Again {
			answer.Refused = true
			return answer, nil
		}
		if !piece.Again {
			w.pieces[piece.Name].Records = answer.Records
		}
		return answer, w.commit(ctx)
	})
}
