package demo

import (
	"bytes"
	"io"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/simulator"
)

const badCall = "checkout recommendations"

// purchases traces one more purchase in each minute of the incident. The shop samples by chance, which can leave the
// bad call with no trace, and so with no endpoint or example, for twenty minutes.
type purchases struct {
	shop     *simulator.Shop
	incident time.Time
	// spare is the next second to borrow a purchase from. It lies beyond the demo's life, so no trace is used twice.
	spare time.Time
}

func newPurchases(shop *simulator.Shop, incident time.Time) *purchases {
	return &purchases{shop: shop, incident: incident, spare: incident.AddDate(10, 0, 0)}
}

// write writes those of [from, to), by whole seconds, as an OTLP request.
func (p *purchases) write(w io.Writer, from, to time.Time) error {
	all := &trace.TracesData{}
	for second := max(from.Unix(), p.incident.Unix()); second < to.Unix(); second++ {
		if second%60 != 0 {
			continue
		}
		spans, err := p.borrow(time.Unix(second, 0))
		if err != nil {
			return err
		}
		all.ResourceSpans = append(all.ResourceSpans, spans...)
	}
	encoded, err := proto.Marshal(all)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

// borrow moves the next spare purchase to a time.
func (p *purchases) borrow(at time.Time) ([]*trace.ResourceSpans, error) {
	var found *simulator.Traces
	for found == nil || found.Truth[badCall].Requests == 0 {
		p.spare = p.spare.Add(time.Second)
		found = p.shop.Traces(p.spare, p.spare.Add(time.Second))
	}
	var encoded bytes.Buffer
	if err := found.Write(&encoded); err != nil {
		return nil, err
	}
	data, early := &trace.TracesData{}, uint64(p.spare.Sub(at))
	err := proto.Unmarshal(encoded.Bytes(), data)
	for _, service := range data.ResourceSpans {
		for _, span := range service.ScopeSpans[0].Spans {
			span.StartTimeUnixNano, span.EndTimeUnixNano = span.StartTimeUnixNano-early, span.EndTimeUnixNano-early
		}
	}
	return data.ResourceSpans, err
}
