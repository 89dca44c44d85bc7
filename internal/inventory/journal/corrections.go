package journal

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const namesKey = "n"

// Correct compares the names of new files with those of the last, and returns their inventory with all corrections so far.
// After an error it may lack them.
func Correct(
	ctx context.Context, store sinks.Store, inv *inventory.Inventory, now time.Time,
) (*inventory.Inventory, error) {
	values, err := store.Get(ctx, namespace, id, []byte(namesKey))
	if err != nil {
		return inv, err
	}
	before := &messages.InventoryNames{}
	if err := proto.Unmarshal(values[0], before); err != nil {
		return inv, err
	}
	after := inv.NamesAfter(before, now.Unix())
	inv = inv.Corrected(after)
	forgets := len(after.Addresses) == 0 && len(before.Addresses) > 0 // as a start with no files would
	if forgets || proto.Equal(before, after) {
		return inv, nil
	}
	value, err := proto.Marshal(after)
	if err != nil {
		return inv, err
	}
	return inv, store.Write(ctx, namespace, sinks.Batch{
		ID: id, If: []sinks.Entry{{Key: []byte(namesKey), Value: values[0]}}, Puts: []sinks.Entry{{Key: []byte(namesKey), Value: value}},
	})
}
