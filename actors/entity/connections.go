package entity

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// connections lists each link out once, with its slots, so that the answer grows little with the range.
func (e *entity) connections(ctx context.Context, m *messages.Selection) (*messages.Connections, error) {
	index := &e.sheets.links[topology.Out]
	view := topology.View(m.GetView())
	windows := int(m.GetTo()) - int(m.GetFrom())
	known := len(index.Links)
	answer := &messages.Connections{
		Links:    &messages.Links{Peers: make([]string, 0, known), Traits: make([]uint64, 0, known)},
		Attempts: &messages.Links{},
	}
	// places holds, by link, one more than its place in the answer.
	var places []int
	read, err := e.eachDecoded(ctx, &e.sheets, m, func(at *sheet) error {
		out := at.sides[topology.Out]
		places = append(places, make([]int, len(index.Links)-len(places))...)
		for i, n := range out.links {
			link := &index.Links[n]
			spread := topology.SpreadAt(out.spreads, i)
			switch {
			case !view.Shows(link.Role):
			case link.Role != topology.Denied:
				if places[n] == 0 {
					topology.AppendLink(answer.Links, topology.Out, link, nil)
					answer.Answered = append(answer.Answered, make([]uint32, windows)...)
					places[n] = len(answer.Links.Peers)
				}
				answer.Answered[(places[n]-1)*windows+int(at.window)-int(m.From)] |= uint32(topology.SlotsAt(out.answered, i))
			case len(spread) > 0:
				topology.AppendLink(answer.Attempts, topology.Out, link, nil)
				answer.Attempts.Spreads = append(answer.Attempts.Spreads, spread)
				answer.AttemptWindows = append(answer.AttemptWindows, uint32(at.window))
			}
		}
		return nil
	})
	answer.ReadBytes = read
	return answer, err
}
