package api

import (
	"cmp"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
)

// MaxPage is the most items on one page, and usualPage the number where no limit is given.
const MaxPage, usualPage = 1_000_000, 100_000

// Common is the parameters of every query. Huma reads only exported types that are embedded.
type Common struct {
	From      string `query:"from" help:"start {time}: RFC 3339, Unix seconds, or a time ago such as -6h"`
	To        string `query:"to" help:"end {time} (default: now)"`
	At        string `query:"at" help:"{time} at which properties are read (default: --to)"`
	Layers    string `query:"layers" help:"{list} of layers: network, ipc, trace (default: all)"`
	Limit     int    `query:"limit" minimum:"0" help:"show only the first {N}"`
	PageToken string `query:"page_token" doc:"The next_page_token of the page before."`

	question uint64
	mark     bookmark
}

// Resolve implements huma.Resolver.
func (c *Common) Resolve(ctx huma.Context) []error {
	c.question = fingerprint(ctx.URL())
	return nil
}

func (c *Common) scope(t terms) (scope query.Scope, err error) {
	if t.days > 0 {
		c.startByDefault(t.days, t.now)
	}
	if err := c.pin(t.now, t.Limits); err != nil {
		return scope, err
	}
	scope = query.Scope{Span: c.mark.Span, Slots: c.mark.Slots, At: time.UnixMilli(c.mark.At), View: topology.Resolved}
	scope.Allowance = t.allowance()
	limit := min(cmp.Or(c.Limit, t.limit, usualPage), MaxPage)
	scope.Page = query.Page{Limit: limit, Token: func(last query.Key) string {
		next := c.mark
		next.Last = last
		return next.token()
	}}
	if c.PageToken != "" {
		scope.Page.After = &c.mark.Last
	}
	scope.Layers, err = query.ParseLayers(c.Layers)
	return scope, err
}

// startByDefault makes the range so many days long, unless it has a start.
func (c *Common) startByDefault(days int, now time.Time) {
	if to, _, err := parseTime("to", cmp.Or(c.To, "now"), now); err == nil && c.From == "" {
		c.From = to.UTC().AddDate(0, 0, -days).Format(time.RFC3339)
	}
}

// pin fixes the times, from the token if there is one.
func (c *Common) pin(now time.Time, limits Limits) (err error) {
	if c.PageToken != "" {
		c.mark, err = parseToken(c.PageToken, c.question)
		return cmp.Or(err, checkLength(c.mark.Span, limits.MaxRange), checkLength(c.mark.Before, limits.MaxRange))
	}
	asked, err := parseRange("", c.From, c.To, now, limits.MaxRange)
	at := asked.to
	if err == nil && c.At != "" {
		at, _, err = parseTime("at", c.At, now)
	}
	c.mark = bookmark{Question: c.question, Span: asked.span, Slots: asked.slots, At: at.UnixMilli()}
	return err
}

// noInput is the parameters of a query that takes none.
type noInput struct{}

func (*noInput) scope(terms) (query.Scope, error) { return query.Scope{}, nil }

// Hiding is the parameters of a query that can leave nodes out.
type Hiding struct {
	Common
	Hide []string `query:"hide,explode" maxItems:"100" help:"take the nodes with {PROPERTY=VALUE} off the map; repeatable"`
}

func (h *Hiding) scope(t terms) (scope query.Scope, err error) {
	if scope, err = h.Common.scope(t); err == nil {
		scope.Hide, err = query.ParseFilter(h.Hide)
	}
	return scope, err
}

// Filtered is the parameters of a query that picks nodes by their properties.
type Filtered struct {
	Hiding
	Filter []string `query:"filter,explode" maxItems:"100" help:"keep only {PROPERTY=VALUE} or PROPERTY!=VALUE; repeatable"`
}

func (f *Filtered) scope(t terms) (scope query.Scope, err error) {
	if scope, err = f.Hiding.scope(t); err == nil {
		scope.Filter, err = query.ParseFilter(f.Filter)
	}
	return scope, err
}

// Viewed is the parameters that say what counts as a node and an edge.
type Viewed struct {
	Hops         bool `query:"hops" help:"use the physical hops, with intermediaries as nodes"`
	OpenInternet bool `query:"open_internet" help:"show each unnamed public address as a node"`
}

func (v *Viewed) apply(scope *query.Scope) {
	scope.OpenInternet = v.OpenInternet
	if v.Hops {
		scope.View = topology.Physical
	}
}

// Mapped is the parameters of a query that is answered from a list of edges.
type Mapped struct {
	Filtered
	Viewed
	BothEnds bool     `query:"both_ends" help:"keep an edge only if both its ends match --filter"`
	GroupBy  string   `query:"group_by" help:"merge the nodes that share a {property}"`
	Expand   []string `query:"expand,explode" maxItems:"100" help:"show the nodes of the group with this {value} one by one; repeatable"`
}

func (m *Mapped) scope(t terms) (query.Scope, error) {
	scope, err := m.Filtered.scope(t)
	m.apply(&scope)
	scope.BothEnds = m.BothEnds
	scope.GroupBy = strings.TrimSpace(m.GroupBy)
	scope.Expand = m.Expand
	return scope, err
}

// Ordered is the parameters of a query that is answered with a map.
type Ordered struct {
	Mapped
	Order string `query:"order" enum:"name,bytes,packets,requests,errors,error-rate,latency" help:"order of the edges: {name}, bytes, packets, requests, errors, error-rate or latency"`
}

func (o *Ordered) scope(t terms) (query.Scope, error) {
	scope, err := o.Mapped.scope(t)
	scope.Order = query.Order(o.Order)
	return scope, err
}
