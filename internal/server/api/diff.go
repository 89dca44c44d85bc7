package api

import (
	"cmp"
	"errors"
	"io"
	"math"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func diffQuery() Query {
	return define(Query{
		ID: "diff", Path: "/v1/diff", Summary: "How the map changed",
		Command: Command{
			Name: "diff", Group: WholeMap, Short: "Compare the map with that of an earlier range",
			Examples: []string{
				"svcmap diff --from -1h --before-to -24h",
				"svcmap diff --from -15m --before-to -1h --service checkout --fail-on added,error-rate=2%,p99-rise=50%",
			},
			Without: []string{"limit"},
		},
	}, diff, func(w io.Writer, checked *servicemap.CheckedDiff) error { return render.Diff(w, &checked.Diff) })
}

func diff(r request[diffInput]) (*servicemap.CheckedDiff, error) {
	mark := r.in.mark
	baseline := query.Baseline{Span: mark.Before, Slots: mark.BeforeSlots, Adjacent: mark.Adjacent, AsLong: mark.AsLong, Factor: r.in.Factor}
	check := query.Check{Service: r.in.Service, Rules: r.in.rules, MinRequests: r.in.MinRequests}
	return r.engine.Diff(r.ctx, r.scope, baseline, check)
}

type diffInput struct {
	Mapped
	BeforeFrom string  `query:"before_from" help:"start {time} of the earlier range (default: one as long as the later range)"`
	BeforeTo   string  `query:"before_to" help:"end {time} of the earlier range (default: --from)"`
	Factor     float64 `query:"factor" default:"2" minimum:"1" help:"how many {times} higher or lower a rate or a latency must be to count as changed"`

	Service     string   `query:"service" maxLength:"4096" help:"only the edges to, from or through this {node}"`
	FailOn      []string `query:"fail_on,explode" maxItems:"100" help:"{rules} that fail the check (from the CLI, exit status 1, or 3 if data is missing): added, removed, changed, unhealthy, error-rate=5%, error-rate-rise=1%, p99=500ms, p99-rise=100ms or 50%, and likewise p50 and p90"`
	MinRequests uint64   `query:"min_requests" default:"20" help:"the fewest requests on which an edge is judged by a threshold"`
	rules       []query.Rule
}

// Resolve implements huma.Resolver. Huma passes over an empty fail_on, which would then check nothing.
func (in *diffInput) Resolve(ctx huma.Context) []error {
	address := ctx.URL()
	in.FailOn = address.Query()["fail_on"]
	return in.Mapped.Resolve(ctx)
}

func (in *diffInput) scope(t terms) (query.Scope, error) {
	scope, err := in.Mapped.scope(t)
	if math.IsNaN(in.Factor) { // it passes for at least the minimum
		return scope, errors.New("factor is not a number")
	}
	if err == nil {
		in.rules, err = query.ParseRules(in.FailOn)
	}
	if err != nil || in.PageToken != "" {
		return scope, err
	}
	return scope, in.pinEarlier(scope, t)
}

// pinEarlier fixes the earlier range as it is if both have only whole windows. The query fits it to a later one with slots.
func (in *diffInput) pinEarlier(later query.Scope, t terms) error {
	to := cmp.Or(in.BeforeTo, later.Slots.From.Start().Format(time.RFC3339))
	before, err := parseRange("before_", in.BeforeFrom, to, t.now, t.MaxRange)
	in.mark.Adjacent = in.BeforeTo == ""
	in.mark.AsLong = in.BeforeFrom == ""
	if in.mark.AsLong {
		if in.mark.Adjacent {
			before.span.To = later.Span.From
		}
		before.span.From = before.span.To - min(later.Span.To-later.Span.From, before.span.To)
	}
	in.mark.Before = before.span
	in.mark.BeforeSlots = before.slots
	return err
}
