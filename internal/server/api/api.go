// Package api defines the queries, and serves them and the watches over HTTP.
// The OpenAPI document comes from the handlers' types.
package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The defaults of Limits.
const (
	// DefaultMaxRange admits from=0: windows with no data cost nothing, so it is MaxRead that bounds the work.
	DefaultMaxRange = 200 * 365 * 24 * time.Hour
	// DefaultMaxRead is five million sheets of 800 bytes: 5,000 services over three and a half days not yet compacted.
	DefaultMaxRead    = 4 << 30
	DefaultTimeout    = time.Minute
	DefaultConcurrent = 16
)

// Limits bounds the queries. A zero field takes its default.
type Limits struct {
	// MaxRange is the longest range of time.
	MaxRange time.Duration
	// MaxRead is the most stored bytes that one query reads.
	MaxRead int64
	// Timeout bounds one query, with its wait for a turn.
	Timeout time.Duration
	// Concurrent is how many queries run at once.
	Concurrent int
}

func (l Limits) allowance() *query.Allowance { return query.NewAllowance(uint64(l.MaxRead)) }

type routes struct {
	api     huma.API
	engine  *query.Engine
	limits  Limits
	turns   chan struct{}
	buffers sync.Pool
}

// Register adds every read route.
func Register(humaAPI huma.API, engine *query.Engine, limits Limits) {
	limits.MaxRange = cmp.Or(limits.MaxRange, DefaultMaxRange)
	limits.MaxRead = cmp.Or(limits.MaxRead, DefaultMaxRead)
	limits.Timeout = cmp.Or(limits.Timeout, DefaultTimeout)
	r := &routes{api: humaAPI, engine: engine, limits: limits, turns: make(chan struct{}, cmp.Or(limits.Concurrent, DefaultConcurrent))}
	r.buffers.New = func() any { return new(bytes.Buffer) }
	humaAPI.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[servicemap.Values](), reflect.TypeFor[valuesSchema]())
	for _, q := range Queries() {
		q.register(r)
	}
	r.addExports()
	r.addChanges()
}

// valuesSchema documents servicemap.Values.
type valuesSchema struct{}

func (valuesSchema) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{text, {Type: huma.TypeArray, Items: text}}}
}

// question is a route's parameters.
type question interface {
	scope(terms) (query.Scope, error)
}

type pointerTo[In any] interface {
	*In
	question
}

// terms is what a scope depends on besides the parameters.
type terms struct {
	Limits
	now time.Time
	// days and limit are as in Query.
	days, limit int
}

// get adds a route. It encodes the answer itself, because huma's encoder and transformers would take longer than
// the query.
func get[In, Out any, I pointerTo[In]](r *routes, q Query, answer func(request[In]) (*Out, error)) {
	add[In, I](r, q, jsonType, schemaOf[Out](r), func(asked request[In], w io.Writer) error {
		value, err := answer(asked)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(value)
	})
}

// getText adds a route whose answer is not JSON.
func getText[In any, I pointerTo[In]](
	r *routes, q Query, contentType string, write func(request[In], io.Writer) error,
) {
	add[In, I](r, q, contentType, &huma.Schema{Type: huma.TypeString}, write)
}

func add[In any, I pointerTo[In]](
	r *routes, q Query, contentType string, schema *huma.Schema, write func(request[In], io.Writer) error,
) {
	handle := func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return r.respond(ctx, q, I(in), contentType, func(ctx context.Context, scope query.Scope, w io.Writer) error {
			return write(request[In]{ctx: ctx, engine: r.engine, scope: scope, in: in}, w)
		})
	}
	huma.Register(r.api, q.operation(contentType, schema), handle)
	q.input = reflect.TypeFor[In]()
	q.describe(r.api.OpenAPI().Paths[q.Path].Get)
}

const jsonType = "application/json"

func schemaOf[Out any](r *routes) *huma.Schema {
	return r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Out](), true, "")
}

func (q Query) operation(contentType string, schema *huma.Schema) huma.Operation {
	return huma.Operation{
		OperationID: q.ID, Method: http.MethodGet, Path: q.Path, Summary: q.Summary, Tags: []string{"queries"},
		Responses: map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}},
	}
}

type answerWriter func(context.Context, query.Scope, io.Writer) error

func (r *routes) respond(
	ctx context.Context, q Query, in question, contentType string, write answerWriter,
) (*huma.StreamResponse, error) {
	scope, err := in.scope(terms{Limits: r.limits, now: r.engine.Now(), days: q.Days, limit: q.Limit})
	if err != nil {
		return nil, huma.Error400BadRequest(err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, r.limits.Timeout)
	defer cancel()
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-ctx.Done():
		return nil, tryLater("too many queries are running")
	}
	body := r.buffers.Get().(*bytes.Buffer)
	body.Reset()
	if err := write(ctx, scope, body); err != nil {
		return nil, r.refusal(ctx, err)
	}
	return &huma.StreamResponse{Body: func(response huma.Context) {
		defer r.buffers.Put(body)
		response.SetHeader("Content-Type", contentType)
		response.SetHeader("Content-Length", strconv.Itoa(body.Len()))
		response.SetHeader("Cache-Control", "no-store")
		response.SetStatus(http.StatusOK)
		_, _ = response.BodyWriter().Write(body.Bytes()) // it fails only when the client has gone
	}}, nil
}
