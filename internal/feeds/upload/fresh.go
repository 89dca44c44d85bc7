package upload

import (
	"context"
	"errors"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

var errSeenEnough = errors.New("seen enough")

// awaitInventory lets a request that starts with fresh records wait for a live inventory without a place. Its batch
// would wait too, but a few agents would then take all the places.
func (r *Receiver) awaitInventory(ctx context.Context, b body) error {
	fresh := r.member.Source.Fresh()
	if !fresh.Possible() {
		return nil
	}
	turn := &turn{receiver: r, content: b.content}
	if err := turn.await(ctx); err != nil {
		turn.end()
		return err
	}
	options := b.options
	options.Others = r.member.Source.Layers
	options.Divert = func(string, string, io.Reader) error { return errSeenEnough }
	// A fault in the body is reported when it is summed.
	_ = r.splitWhole(b.content, options, func(chunk flow.Chunk) error {
		return errors.Join(chunk.Decode(&fresh), errSeenEnough)
	})
	turn.end()
	fresh.Await(ctx)
	return nil
}
