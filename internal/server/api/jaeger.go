package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"

	"github.com/svcmap/svcmap/internal/base/typedtime"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/export"
)

// JaegerPath is where Jaeger serves its dependencies.
const JaegerPath = "/api/dependencies"

const defaultLookback = 24 * time.Hour

// jaegerInput has only text, so that every refusal is in Jaeger's own form.
type jaegerInput struct {
	EndTs    string `query:"endTs" doc:"Unix milliseconds. Default: now."`
	Lookback string `query:"lookback" doc:"Milliseconds. Default: 24 hours."`
	Service  string `query:"service" doc:"Keep the edges with this node at either end."`
}

func (in *jaegerInput) scope(t terms) (query.Scope, error) {
	end, err := milliseconds("endTs", in.EndTs, t.now.UnixMilli(), typedtime.LastSecond*1000)
	lookback, badLookback := milliseconds("lookback", in.Lookback, 0, t.MaxRange.Milliseconds())
	to := time.UnixMilli(end)
	from := to.Add(-cmp.Or(time.Duration(lookback)*time.Millisecond, defaultLookback))
	return query.Scope{
		Span: topology.RangeOf(from, to), Slots: calls.SlotsOf(from, to), At: to, View: topology.Resolved, Allowance: t.allowance(),
	}, cmp.Or(err, badLookback)
}

func milliseconds(name, text string, usual, most int64) (int64, error) {
	if text == "" {
		return usual, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, fmt.Errorf("%s=%q is not a number of milliseconds from 0 to %d", name, text, most)
	}
	return n, nil
}

type jaegerRefusal struct{ export.JaegerAnswer }

func (j *jaegerRefusal) Error() string  { return j.Errors[0].Message }
func (j *jaegerRefusal) GetStatus() int { return j.Errors[0].Code }

func (r *routes) addJaeger() {
	q := Query{ID: "jaeger-dependencies", Path: JaegerPath, Summary: "The map as Jaeger gives it"}
	operation := q.operation(jsonType, schemaOf[export.JaegerAnswer](r))
	huma.Register(r.api, operation, func(ctx context.Context, in *jaegerInput) (*huma.StreamResponse, error) {
		write := func(ctx context.Context, scope query.Scope, w io.Writer) error {
			m, err := r.engine.Graph(ctx, scope)
			if err != nil {
				return err
			}
			return json.NewEncoder(w).Encode(export.Jaeger(m, in.Service))
		}
		response, err := r.respond(ctx, q, in, jsonType, write)
		if err == nil {
			return response, nil
		}
		cause := export.JaegerError{Code: http.StatusInternalServerError, Message: err.Error()}
		if known := huma.StatusError(nil); errors.As(err, &known) {
			cause.Code = known.GetStatus()
		}
		return nil, &jaegerRefusal{export.JaegerAnswer{Errors: []export.JaegerError{cause}}}
	})
}
