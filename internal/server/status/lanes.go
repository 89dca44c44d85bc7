package status

import (
	"context"
	"fmt"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/render"
)

// HeldLane is a lane that a fault keeps from putting some records in the map.
type HeldLane struct {
	Lane string `json:"lane"`
	// From and To enclose the windows that lack them.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// SetAside counts the segments that the lane goes on without.
	SetAside int    `json:"segments_set_aside"`
	Error    string `json:"error"`
}

// Retried is the answer to a request to try again what has failed.
type Retried struct {
	// HeldLanes lists those that are still held up.
	HeldLanes []HeldLane `json:"held_up_lanes"`
}

type retryRequest struct {
	Discard bool `query:"discard" doc:"Give up the segments that fail again. Answers keep a gap for them."`
}

func (o *Operator) heldLanes() []HeldLane {
	lanes := []HeldLane{}
	for _, held := range o.Env.Progress.Last().HeldUp {
		extent := held.Windows.Extent()
		lanes = append(lanes, HeldLane{
			Lane: held.Lane.String(), From: extent.From.Start(), To: extent.To.Start(), SetAside: held.SetAside, Error: held.Why,
		})
	}
	return lanes
}

func (o *Operator) retry(ctx context.Context, request *retryRequest) (*body[Retried], error) {
	err := o.Retry(ctx, request.Discard)
	held := o.heldLanes()
	if err != nil && len(held) == 0 {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	return &body[Retried]{Retried{held}}, nil
}

// String is one line for a terminal.
func (l HeldLane) String() string {
	lacks := "is held up"
	if l.SetAside > 0 {
		lacks = fmt.Sprintf("has set aside %d of its segments", l.SetAside)
	}
	const format = "Lane %s %s, from %s to %s: %s"
	return fmt.Sprintf(format, render.Text(l.Lane), lacks, render.Time(l.From), render.Time(l.To), render.Text(l.Error))
}
