package ingest

import (
	"context"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// pieceSize is the most bytes of lines in a piece. The larger it is, the more records share each stored row.
const pieceSize = 28 << 20

// Piece is a part of an input, which is stored under a name that only its first sender gets.
type Piece struct {
	Name string
	// Attempt is random, and the same when the piece is sent again because its answer was lost.
	Attempt string
	// Marks let a later sender tell how much of its own input the piece covers. The server only keeps them.
	Marks []byte
	// Head gives the format of Content if that is lines, as in readers.SplitLines. Otherwise Content stands alone.
	Head    []byte
	Content *io.SectionReader
	Options readers.Options
	// Keep stores the piece even if no record in it is usable.
	Keep bool
}

// Destination is a server, near or far.
type Destination interface {
	// Marks returns those of the piece with this name, and none if there is no such piece.
	Marks(ctx context.Context, name string) ([]byte, error)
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

func (l local) Marks(ctx context.Context, name string) ([]byte, error) {
	found, err := l.lookUp(ctx, pieceClaim+name)
	return found.marks, err
}

func (l local) Put(ctx context.Context, piece Piece) (Answer, error) {
	return l.take(ctx, request{
		feed: l.feed, content: piece.Content, options: piece.Options, head: piece.Head, keep: piece.Keep,
		claim: pieceClaim + piece.Name, receipt: receipt{Sender: piece.Attempt, marks: piece.Marks},
	})
}
