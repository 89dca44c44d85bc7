package spans

import (
	"io"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

// intake shuffles spans by their trace.
type intake struct {
	env     *actors.Env
	lanes   uint32
	feed    string
	decoder decode.Decoder
	encoder traces.Encoder
	tally   summing.Tally
	shuffle []traces.Span
}

func newIntake(env *actors.Env) *intake {
	in := &intake{env: env, lanes: uint32(stage.Lanes(env.Shards))}
	in.decoder.DocumentLimit = env.DocumentLimit(decode.MaxDocument)
	in.decoder.Skip = func(skip flow.Skip) { in.tally.Skip(skip) }
	return in
}

func (in *intake) follow(rules summing.Rules) *intake {
	in.feed = rules.Feed
	in.decoder.NeedTime = rules.NeedTime
	in.decoder.Latest = rules.Latest
	in.decoder.Earliest = in.env.History.Earliest(calls.Trace)
	return in
}

func (in *intake) Read(name, format string, content io.Reader, pause func() error) error {
	in.decoder.Pause = pause
	return in.decoder.Stream(name, format != decode.OTLPProtobuf, content)
}

func (in *intake) Size() int { return in.decoder.Size() }

func (in *intake) Drain() (source.Encoded, error) {
	in.tally.Accepted = in.decoder.Accepted
	encoded := source.Encoded{Feed: in.feed, Records: in.tally.Records()}
	for shard := range in.lanes {
		if spans := in.spansOf(shard); len(spans) > 0 {
			encoded.Parts = append(encoded.Parts, source.Part{At: layout.Pairer(shard), Value: in.encoder.Encode(&in.decoder.Shapes, spans)})
		}
	}
	in.reset()
	return encoded, nil
}

func (in *intake) reset() {
	in.decoder.Reset()
	in.decoder.Accepted = 0
	in.tally = summing.Tally{}
}

// spansOf goes by the lower half of the hash, as the index takes the upper.
func (in *intake) spansOf(shard uint32) []traces.Span {
	if in.lanes == 1 {
		return in.decoder.Spans
	}
	in.shuffle = in.shuffle[:0]
	for _, span := range in.decoder.Spans {
		if uint32(span.Trace.Hash())%in.lanes == shard {
			in.shuffle = append(in.shuffle, span)
		}
	}
	return in.shuffle
}
