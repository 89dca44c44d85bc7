package entity

import (
	"context"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Publisher sends the links of one round to their entities.
type Publisher struct {
	Env     *actors.Env
	Round   uint64
	updates []cluster.Call
}

// Sent is a hash of the sheet that an origin last sent to each node.
type Sent = map[string]uint64

// Replace queues all that an origin now knows of a window, leaving out the sheets that are as they were.
// It returns what has then been sent, and the nodes whose sheets changed.
func (p *Publisher) Replace(w topology.Window, origin string, flows []topology.Flow, before Sent) (Sent, []topology.Endpoint, error) {
	r := p.replace(calls.Network, w, origin, before)
	sheet := &messages.Sheet{}
	for node, sides := range topology.ByNode(flows) {
		sheet.Out = sides[topology.Out]
		sheet.In = sides[topology.In]
		encoded, err := sheet.MarshalVT()
		if err != nil {
			return nil, nil, err
		}
		r.offer(node, encoded)
	}
	after := r.finish()
	return after, r.changed, nil
}

// ReplaceCalls is Replace for a shard of a call layer.
func (p *Publisher) ReplaceCalls(at *messages.WindowShard, table calls.Table, before Sent) (Sent, []topology.Endpoint, error) {
	r := p.replace(calls.Layer(at.Layer), topology.Window(at.Window), "w"+strconv.Itoa(int(at.Shard)), before)
	for node, sides := range table.Sheets() {
		encoded, err := calls.EncodeSheet(&sides[topology.Out], &sides[topology.In])
		if err != nil {
			return nil, nil, err
		}
		r.offer(node, encoded)
	}
	after := r.finish()
	return after, r.changed, nil
}

// replacement is the work on one origin's sheets of one window.
type replacement struct {
	*Publisher
	layer   calls.Layer
	window  topology.Window
	origin  string
	before  Sent
	offered []offer
	changed []topology.Endpoint
}

type offer struct {
	node string
	hash uint64
}

func (p *Publisher) replace(layer calls.Layer, w topology.Window, origin string, before Sent) *replacement {
	return &replacement{Publisher: p, layer: layer, window: w, origin: origin, before: before}
}

func (r *replacement) offer(node topology.Endpoint, encoded []byte) {
	made := offer{node.Node(), xxh3.Hash(encoded)}
	r.offered = append(topology.Roomy(r.offered), made)
	if r.before[made.node] != made.hash {
		r.queue(node, encoded)
	}
}

// finish retracts the sheets that were not offered again. The map is made only now, when its size is known.
func (r *replacement) finish() Sent {
	after := make(Sent, len(r.offered))
	for _, made := range r.offered {
		after[made.node] = made.hash
	}
	for node := range r.before {
		if _, still := after[node]; !still {
			r.queue(topology.NewEndpoint(topology.Service, node, "", ""), nil)
		}
	}
	return after
}

func (r *replacement) queue(node topology.Endpoint, encoded []byte) {
	r.changed = append(topology.Roomy(r.changed), node)
	update := &messages.Update{Round: r.Round, Layer: uint32(r.layer), Window: uint32(r.window), Origin: r.origin, Sheet: encoded}
	r.updates = append(topology.Roomy(r.updates), cluster.Call{Identity: node.Node(), Message: update})
}

// Send delivers what is queued, and stages the entities' writes.
func (p *Publisher) Send(ctx context.Context) error {
	updates := p.updates
	p.updates = nil
	_, err := Change(ctx, p.Env, p.Round, updates)
	return err
}

// Change delivers messages that entities answer with a write, and stages those writes.
func Change(ctx context.Context, env *actors.Env, round uint64, changes []cluster.Call) ([]*messages.Write, error) {
	writes, err := actors.AskAll[*messages.Write](ctx, env, Name, changes)
	if err != nil {
		return nil, err
	}
	env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(writes)))
	return writes, persistence.Stage(ctx, env, round, writes...)
}
