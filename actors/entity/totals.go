package entity

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// total adds up one side of a layer's sheets. Only this differs between the layers' answers.
type total[Block any] interface {
	add(*sheet) error
	// take returns the sum, and whether it holds anything, and starts again.
	take() (Block, bool)
}

// sumRange returns the sum of the selected sheets, and the stored bytes behind them.
func sumRange[Block any](
	ctx context.Context, e *entity, s *sheets, m *messages.Selection, sum total[Block],
) (Block, uint64, error) {
	read, err := e.eachDecoded(ctx, s, m, sum.add)
	block, _ := sum.take()
	return block, read, err
}

// series holds the sum of each window or step that has any, in order.
type series[Block any] struct {
	windows []uint32
	blocks  []Block
	read    uint64
}

func sumSeries[Block any](
	ctx context.Context, e *entity, s *sheets, m *messages.Selection, sum total[Block],
) (sums series[Block], err error) {
	var current topology.Window
	finish := func() {
		if block, filled := sum.take(); filled {
			sums.windows = append(sums.windows, uint32(current))
			sums.blocks = append(sums.blocks, block)
		}
	}
	sums.read, err = e.eachDecoded(ctx, s, m, func(at *sheet) error {
		if at.window != current {
			finish()
			current = at.window
		}
		return sum.add(at)
	})
	finish()
	return sums, err
}
