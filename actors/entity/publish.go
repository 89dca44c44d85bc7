package entity

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// Publisher sends the links of one round to their entities.
type Publisher struct {
	Env   *actors.Env
	Round uint64
	calls []cluster.Call
}

// Sent is a hash of the sheet that an origin last sent to each node.
type Sent = map[string]uint64

// Replace queues all that an origin now knows of a window, leaving out the sheets that are as they were.
// It returns what has then been sent, and the nodes whose sheets changed.
func (p *Publisher) Replace(w topology.Window, origin string, flows []topology.Flow, before Sent) (Sent, []topology.Endpoint, error) {
	after := make(Sent, max(len(before), len(flows)/8))
	var changed []topology.Endpoint
	sheet := &messages.Sheet{}
	queue := func(node topology.Endpoint, encoded []byte) {
		changed = append(changed, node)
		update := &messages.Update{Round: p.Round, Window: uint32(w), Origin: origin, Sheet: encoded}
		p.calls = append(p.calls, cluster.Call{Identity: node.Node(), Message: update})
	}
	for node, sides := range topology.ByNode(flows) {
		sheet.Out, sheet.In = sides[topology.Out], sides[topology.In]
		encoded, err := sheet.MarshalVT()
		if err != nil {
			return nil, nil, err
		}
		hash := xxh3.Hash(encoded)
		if after[node.Node()] = hash; before[node.Node()] != hash {
			queue(node, encoded)
		}
	}
	for node := range before {
		if _, still := after[node]; !still {
			queue(topology.NewEndpoint(topology.Service, node, "", ""), nil)
		}
	}
	return after, changed, nil
}

// Send delivers what is queued, and stages the entities' writes.
func (p *Publisher) Send(ctx context.Context) error {
	calls := p.calls
	p.calls = nil
	_, err := Change(ctx, p.Env, p.Round, calls)
	return err
}

// Change delivers messages that entities answer with a write, and stages those writes.
func Change(ctx context.Context, env *actors.Env, round uint64, calls []cluster.Call) ([]*messages.Write, error) {
	writes, err := actors.AskAll[*messages.Write](ctx, env, Name, calls)
	if err != nil {
		return nil, err
	}
	env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(writes)))
	return writes, persistence.Stage(ctx, env, round, writes...)
}
