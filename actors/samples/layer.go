// Package samples holds the actors of the IPC layer. A sample's worth depends on its neighbours in other windows, so
// one actor keeps all the windows of a shard of the applications, and the actors of the windows pass their work to it.
package samples

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/messages"
)

// Layer returns the IPC layer. It needs BookKind beside it.
func Layer(env *actors.Env) source.Layer {
	catalog := sync.OnceValue(func() *ipc.Catalog { return ipc.NewCatalog(env.Mappings) })
	return source.Layer{
		Kind: cluster.Kind{
			Name: shard.KindName(calls.IPC), Mailbox: 8, Idle: time.Minute,
			New: func(identity string) cluster.Grain { return &window{env, identity} },
		},
		Formats:   []string{decode.ExpositionFormat, decode.QueryFormat, decode.OTLPFormat},
		Recognise: decode.Recognise,
		Begin: func(rules summing.Rules) source.Intake {
			in := &intake{Collector: catalog().Collect(ipc.Rules{Shards: env.Shards}), feed: rules.Feed, limit: env.DocumentLimit(decode.MaxDocument)}
			if rules.NeedTime {
				in.Now = env.Now().UnixNano()
				in.Earliest = env.History.Earliest(calls.IPC)
			}
			return in
		},
	}
}

type window struct {
	env      *actors.Env
	identity string
}

func (w *window) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	at, err := shard.Parse(calls.IPC, w.identity)
	if err != nil {
		return nil, err
	}
	request := &messages.ForWindow{At: at}
	switch m := message.(type) {
	case *messages.Merge:
		request.Merge = m
	case *messages.Derive:
		request.Derive = m
	case *messages.ExpireSpans:
		request.Summarise = m
	default:
		return nil, actors.Unexpected(message)
	}
	return w.env.Member.Ask(ctx, BookName, strconv.Itoa(int(at.Shard)), request)
}

type intake struct {
	*ipc.Collector
	feed  string
	limit int
}

func (in *intake) Read(name, format string, content io.Reader, pause func() error) error {
	in.Input = name
	in.Line = 0
	if err := decode.File(format, content, in.limit, in.Collector, pause); err != nil {
		return fmt.Errorf("read as %s: %w", format, err)
	}
	return nil
}

func (in *intake) Drain() (source.Encoded, error) { return Drain(in.Collector, in.feed) }

// Drain empties a collector into the form in which it is committed.
func Drain(collector *ipc.Collector, feed string) (encoded source.Encoded, err error) {
	defer collector.Reset()
	encoded = source.Encoded{Feed: feed, Records: collector.Records()}
	for place, part := range collector.Parts {
		value, failure := part.MarshalVT()
		at := &messages.WindowShard{Layer: uint32(calls.IPC), Window: uint32(place.Window), Shard: uint32(place.Shard)}
		encoded.Parts = append(encoded.Parts, source.Part{At: at, Value: value})
		err = errors.Join(err, failure)
	}
	return encoded, err
}
