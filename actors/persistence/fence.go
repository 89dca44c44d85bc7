package persistence

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

var errOvertaken = errors.New("the lane has been taken over")

// fence keeps a member that was paused or cut off from undoing newer work. Its lanes are refused by their epochs, and
// its persistence actor by the stamp, on which every write is conditional.
type fence struct {
	stamp  []byte
	epochs map[uint32]uint64
	// raised is set while the stored epochs are out of date.
	raised bool
}

func readFence(ctx context.Context, store sinks.Store, namespace, id string) (*fence, error) {
	values, err := store.Get(ctx, namespace, id, []byte(layout.Stamp), []byte(layout.Fence))
	if err != nil {
		return nil, err
	}
	stored := &messages.Fence{Epochs: map[uint32]uint64{}}
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(values[1], stored); err != nil {
		return nil, err
	}
	return &fence{stamp: values[0], epochs: stored.Epochs}, nil
}

func (f *fence) admit(turn *messages.Turn) error {
	latest := f.epochs[turn.Lane]
	if turn.Epoch < latest {
		return errOvertaken
	}
	f.epochs[turn.Lane] = turn.Epoch
	f.raised = f.raised || turn.Epoch > latest
	return nil
}

// guard adds the fence to a batch. If that is not written, the fence must be read again.
func (f *fence) guard(batch *sinks.Batch) error {
	batch.If = []sinks.Entry{{Key: []byte(layout.Stamp), Value: f.stamp}}
	f.stamp = binary.BigEndian.AppendUint64(nil, rand.Uint64())
	batch.Puts = append(batch.Puts, sinks.Entry{Key: []byte(layout.Stamp), Value: f.stamp})
	if !f.raised {
		return nil
	}
	f.raised = false
	epochs, err := proto.Marshal(&messages.Fence{Epochs: f.epochs})
	batch.Puts = append(batch.Puts, sinks.Entry{Key: []byte(layout.Fence), Value: epochs})
	return err
}
