// Package api serves the queries over HTTP. The OpenAPI document comes from the handlers' types.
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
	// DefaultMaxRange admits from=0: windows with no data cost nothing, so it is MaxCost that bounds the work.
	DefaultMaxRange = 200 * 365 * 24 * time.Hour
	// DefaultMaxCost is the whole map of 5,000 services over three and a half days that are not yet compacted.
	DefaultMaxCost    = 5_000_000
	DefaultTimeout    = time.Minute
	DefaultConcurrent = 16
)

// Limits bounds the queries. A zero field takes its default.
type Limits struct {
	// MaxRange is the longest range of time.
	MaxRange time.Duration
	// MaxCost is the most that one query reads, in nodes times five-minute windows with data.
	MaxCost int
	// Timeout bounds one query, with its wait for a turn.
	Timeout time.Duration
	// Concurrent is how many queries run at once.
	Concurrent int
}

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
	limits.MaxCost = cmp.Or(limits.MaxCost, DefaultMaxCost)
	limits.Timeout = cmp.Or(limits.Timeout, DefaultTimeout)
	r := &routes{api: humaAPI, engine: engine, limits: limits, turns: make(chan struct{}, cmp.Or(limits.Concurrent, DefaultConcurrent))}
	r.buffers.New = func() any { return new(bytes.Buffer) }
	humaAPI.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[servicemap.Values](), reflect.TypeFor[valuesSchema]())
	r.addMaps()
	r.addServices()
	r.addPairs()
	r.addRequests()
	r.addLookups()
	r.addReports()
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
	scope(now time.Time, limits Limits) (query.Scope, error)
}

// get adds a route. It encodes the answer itself, because huma's encoder and transformers would take longer than the query.
func get[In any, P interface {
	*In
	question
}, Out any](r *routes, id, path, summary string, answer func(context.Context, query.Scope, P) (*Out, error)) {
	huma.Register(r.api, jsonOperation[Out](r, id, path, summary), func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return r.respond(ctx, P(in), jsonType, asJSON(func(ctx context.Context, scope query.Scope) (any, error) { return answer(ctx, scope, in) }))
	})
}

// getText adds a route whose answer is not JSON.
func getText[In any, P interface {
	*In
	question
}](r *routes, id, path, summary, contentType string, write func(context.Context, query.Scope, P, io.Writer) error) {
	huma.Register(r.api, operation(id, path, summary, contentType, &huma.Schema{Type: huma.TypeString}), func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return r.respond(ctx, P(in), contentType, func(ctx context.Context, scope query.Scope, w io.Writer) error { return write(ctx, scope, in, w) })
	})
}

const jsonType = "application/json"

func jsonOperation[Out any](r *routes, id, path, summary string) huma.Operation {
	return operation(id, path, summary, jsonType, r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Out](), true, ""))
}

func operation(id, path, summary, contentType string, schema *huma.Schema) huma.Operation {
	return huma.Operation{
		OperationID: id, Method: http.MethodGet, Path: path, Summary: summary, Tags: []string{"queries"},
		Responses: map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}},
	}
}

type answerWriter func(context.Context, query.Scope, io.Writer) error

func asJSON(answer func(context.Context, query.Scope) (any, error)) answerWriter {
	return func(ctx context.Context, scope query.Scope, w io.Writer) error {
		value, err := answer(ctx, scope)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(value)
	}
}

func (r *routes) respond(ctx context.Context, in question, contentType string, write answerWriter) (*huma.StreamResponse, error) {
	scope, err := in.scope(r.engine.Now(), r.limits)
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
