// Package samples is the core of the IPC layer's lanes, and its way in. A sample's worth depends on its neighbours in
// other windows, so a lane itself keeps all the windows of its shard of the applications.
package samples

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/accesslog"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Layer returns the IPC layer.
func Layer(env *actors.Env) source.Layer {
	catalog := sync.OnceValue(func() *ipc.Catalog { return ipc.NewCatalog(env.Mappings) })
	return source.Layer{
		Stage: lane.Stage{
			Stage: layout.Stage(calls.IPC), WindowsPerRound: 16,
			New: func(own layout.Lane) lane.Core { return &core{env: env, lane: own} },
		},
		Formats:   append([]string{decode.ExpositionFormat, decode.QueryFormat, decode.OTLPFormat}, accesslog.Formats()...),
		Logs:      accesslog.Formats(),
		Divisible: true,
		Recognise: recognise,
		Begin: func(rules summing.Rules) source.Intake {
			in := &intake{Collector: catalog().Collect(ipc.Rules{Shards: env.Shards}), feed: rules.Feed, limit: env.DocumentLimit(decode.MaxDocument)}
			in.log = accesslog.Reader{Collector: in.Collector, Takes: rules.Takes, Inventory: env.Directory.Inventory}
			in.log.Requests.OnlyEdges = env.OnlyEdges
			if rules.NeedTime {
				in.Now = env.Now().UnixNano()
				in.Earliest = env.History.Earliest(calls.IPC)
			}
			return in
		},
	}
}

func recognise(head []byte) string {
	if format := decode.Recognise(head); format != "" {
		return format
	}
	return accesslog.Recognise(head)
}

type intake struct {
	*ipc.Collector
	log   accesslog.Reader
	feed  string
	limit int
}

func (in *intake) Read(name, format string, content io.Reader, pause func() error) error {
	in.Input = name
	in.Line = 0
	if slices.Contains(accesslog.Formats(), format) {
		return in.log.Read(format, content, pause)
	}
	if err := decode.File(format, content, in.limit, in.Collector, pause); err != nil {
		return fmt.Errorf("read as %s: %w", format, err)
	}
	return nil
}

func (in *intake) Size() int { return in.log.Size() }

func (in *intake) Drain() (source.Encoded, error) {
	in.log.Flush()
	return Drain(in.Collector, in.feed)
}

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
