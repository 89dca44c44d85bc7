// Package shard holds what the actors of every layer share. Each such actor is one shard of one window of its layer, and
// answers Merge and Derive. docs/layers.md gives the contract.
package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// ErrOvertaken means that a message belongs to a round that is over.
var ErrOvertaken = errors.New("a later round has been merged")

// NetworkKind is the name of the kind of the network layer's actors.
const NetworkKind = "window"

// KindName is the name of the kind of a layer's actors.
func KindName(layer calls.Layer) string {
	if layer == calls.Network {
		return NetworkKind
	}
	return layer.String()
}

// Call addresses a message to a shard.
func Call(to *messages.WindowShard, message proto.Message) cluster.Call {
	return cluster.Call{Identity: fmt.Sprintf("%s/%d/%d", calls.Layer(to.Layer), to.Window, to.Shard), Message: message}
}

// Parse reads the identity of one of a layer's actors.
func Parse(layer calls.Layer, identity string) (*messages.WindowShard, error) {
	at := &messages.WindowShard{Layer: uint32(layer)}
	if _, err := fmt.Sscanf(strings.TrimPrefix(identity, layer.String()), "/%d/%d", &at.Window, &at.Shard); err != nil {
		return nil, fmt.Errorf("shard %q: %w", identity, err)
	}
	return at, nil
}

// ReadParts returns a shard's parts of the segments, in no particular order. They can be read until the round is over.
func ReadParts(ctx context.Context, env *actors.Env, at *messages.WindowShard, segments []*messages.Segment) ([][]byte, error) {
	keys := map[uint32][][]byte{}
	for _, segment := range segments {
		keys[segment.Inbox] = append(keys[segment.Inbox], layout.Part(segment, at))
	}
	var parts [][]byte
	for inbox, keys := range keys {
		values, err := env.Store.Get(ctx, layout.Segments, layout.ID(int(inbox)), keys...)
		if err != nil {
			return nil, fmt.Errorf("read segments: %w", err)
		}
		parts = append(parts, values...)
	}
	if slices.ContainsFunc(parts, func(part []byte) bool { return part == nil }) {
		return nil, ErrOvertaken // segments are deleted only once their round is done
	}
	return parts, nil
}
