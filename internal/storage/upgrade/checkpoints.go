package upgrade

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// origin is a shard or an intermediary, as the sender of sheets for one window.
type origin struct {
	layer  calls.Layer
	window topology.Window
	name   string
}

// checkpoint is the list of the sheets that an origin has sent.
type checkpoint struct {
	at     layout.Location
	stored []byte
	sent   *messages.Sent
	// lane is the one that derives the window.
	lane layout.Lane
	// behind is set if a stored sheet is not as the list says.
	behind bool
}

// mendCheckpoints lists the sheets that an open round has written ahead of their checkpoints. Format 1 repeated such a round with
// the same records. A lane may have more, and could never take back a sheet that no checkpoint lists.
func (r *round) mendCheckpoints(ctx context.Context) error {
	if !r.Open || len(r.Deriving) == 0 {
		return nil
	}
	checkpoints := map[origin]*checkpoint{}
	for layer := range calls.Layer(calls.Layers) {
		for partition := range layout.Partitions {
			sheets := layout.Sheets(layer, partition)
			compare := func(sheet sinks.Entry) error { return r.compare(ctx, checkpoints, layer, sheet) }
			if err := sheets.Scan(ctx, r.store, sinks.Prefix(sheets.Key), compare); err != nil {
				return err
			}
		}
	}
	maps.DeleteFunc(checkpoints, func(_ origin, m *checkpoint) bool { return !m.behind })
	var notices []*messages.Notice
	for from, m := range checkpoints {
		notices = append(notices, &messages.Notice{At: m.lane.At(from.window)})
	}
	if err := inbox.Notify(ctx, r.store, r.cause, notices...); err != nil {
		return err
	}
	return r.saveCheckpoints(ctx, slices.Collect(maps.Values(checkpoints)))
}

func (r *round) compare(
	ctx context.Context, checkpoints map[origin]*checkpoint, layer calls.Layer, sheet sinks.Entry,
) (err error) {
	node, window, name := layout.SheetOf(sheet.Key)
	if layer == calls.Network && strings.HasPrefix(name, "w") {
		return nil // a shard of flows keeps no checkpoint
	}
	from := origin{layer, window, name}
	if checkpoints[from] == nil {
		if checkpoints[from], err = r.readCheckpoint(ctx, from); err != nil {
			return err
		}
	}
	m := checkpoints[from]
	hash, listed := m.sent.Sheets[node]
	agrees := listed && hash == xxh3.Hash(sheet.Value)
	if string(sheet.Value) == layout.Retracted {
		agrees = !listed
	}
	if !agrees {
		m.sent.Sheets[node] = 0
		m.behind = true
	}
	return nil
}

func (r *round) readCheckpoint(ctx context.Context, from origin) (m *checkpoint, err error) {
	m = &checkpoint{sent: &messages.Sent{Sheets: map[string]uint64{}}}
	sender := from.name[1:]
	if from.layer == calls.Network {
		m.lane = layout.LaneOfJunction(topology.NewEndpoint(topology.Service, sender, "", ""), int(r.Shards))
		m.at = layout.Sent(sender, from.window)
	} else {
		shard, err := strconv.Atoi(sender)
		if err != nil {
			return nil, err
		}
		m.lane = layout.LaneOf(layout.Stage(from.layer), shard)
		m.at = layout.Published(m.lane.At(from.window))
	}
	m.stored, err = m.at.Get(ctx, r.store)
	value := m.stored
	if err == nil && value == nil && from.layer == calls.Network {
		value, err = layout.Told(sender, from.window.Period()).Get(ctx, r.store)
	}
	if err != nil {
		return nil, err
	}
	return m, proto.UnmarshalOptions{Merge: true}.Unmarshal(value, m.sent)
}

// saveCheckpoints leaves alone those that another member has mended, or that a lane has written since.
func (r *round) saveCheckpoints(ctx context.Context, checkpoints []*checkpoint) error {
	for _, m := range checkpoints {
		if m.sent.Epoch != 0 {
			continue
		}
		value, err := proto.Marshal(m.sent)
		if err != nil {
			return err
		}
		if err := m.at.Swap(ctx, r.store, m.stored, value); err != nil && !errors.Is(err, sinks.ErrConflict) {
			return err
		}
	}
	return nil
}
