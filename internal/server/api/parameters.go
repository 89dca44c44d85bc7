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
	From      string `query:"from" doc:"RFC 3339, Unix seconds, or a time ago such as -1h. Default: an hour before to."`
	To        string `query:"to" doc:"The end, which is left out. Default: now, with the open window."`
	At        string `query:"at" doc:"When properties are read. Default: to."`
	Layers    string `query:"layers" doc:"Some of network, ipc and trace, with commas. Default: all."`
	Limit     int    `query:"limit" minimum:"0" doc:"The most items on a page, up to a million. Default: 100,000."`
	PageToken string `query:"page_token" doc:"The next_page_token of the page before."`

	question uint64
	mark     bookmark
}

// Resolve implements huma.Resolver.
func (c *Common) Resolve(ctx huma.Context) []error {
	c.question = fingerprint(ctx.URL())
	return nil
}

func (c *Common) scope(now time.Time, limits Limits) (scope query.Scope, err error) {
	if err := c.pin(now, limits); err != nil {
		return scope, err
	}
	scope = query.Scope{Span: c.mark.Span, At: time.UnixMilli(c.mark.At), View: topology.Resolved, MaxCost: limits.MaxCost}
	scope.Page = query.Page{Limit: c.limitOr(usualPage), Token: func(last query.Key) string {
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

func (c *Common) limitOr(usual int) int { return min(cmp.Or(c.Limit, usual), MaxPage) }

// pin fixes the times, from the token if there is one.
func (c *Common) pin(now time.Time, limits Limits) (err error) {
	if c.PageToken != "" {
		c.mark, err = parseToken(c.PageToken, c.question)
		return cmp.Or(err, checkLength(c.mark.Span, limits.MaxRange), checkLength(c.mark.Before, limits.MaxRange))
	}
	span, at, err := parseRange("", c.From, c.To, now, limits.MaxRange)
	if err == nil && c.At != "" {
		at, _, err = parseTime("at", c.At, now)
	}
	c.mark = bookmark{Question: c.question, Span: span, At: at.UnixMilli()}
	return err
}

// Hiding is the parameters of a query that can leave nodes out.
type Hiding struct {
	Common
	Hide []string `query:"hide,explode" maxItems:"100" doc:"PROPERTY=VALUE. Takes the matching nodes off the map, so that no walk passes them."`
}

func (h *Hiding) scope(now time.Time, limits Limits) (scope query.Scope, err error) {
	if scope, err = h.Common.scope(now, limits); err == nil {
		scope.Hide, err = query.ParseFilter(h.Hide)
	}
	return scope, err
}

// Filtered is the parameters of a query that picks nodes by their properties.
type Filtered struct {
	Hiding
	Filter []string `query:"filter,explode" maxItems:"100" doc:"PROPERTY=VALUE or PROPERTY!=VALUE. Values of one property are alternatives; different properties must all match."`
}

func (f *Filtered) scope(now time.Time, limits Limits) (scope query.Scope, err error) {
	if scope, err = f.Hiding.scope(now, limits); err == nil {
		scope.Filter, err = query.ParseFilter(f.Filter)
	}
	return scope, err
}

// Viewed is the parameters that say what counts as a node and an edge.
type Viewed struct {
	Hops         bool `query:"hops" doc:"Show the physical hops, with intermediaries as nodes."`
	OpenInternet bool `query:"open_internet" doc:"Show each unnamed public address as a node."`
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
	BothEnds bool     `query:"both_ends" doc:"Keep an edge only if both its ends match the filter, and not just one."`
	GroupBy  string   `query:"group_by" doc:"Merge the nodes that share this property."`
	Expand   []string `query:"expand,explode" maxItems:"100" doc:"A value of group_by whose nodes are shown one by one."`
}

func (m *Mapped) scope(now time.Time, limits Limits) (query.Scope, error) {
	scope, err := m.Filtered.scope(now, limits)
	m.apply(&scope)
	scope.BothEnds = m.BothEnds
	scope.GroupBy = strings.TrimSpace(m.GroupBy)
	scope.Expand = m.Expand
	return scope, err
}

// Ordered is the parameters of a query that is answered with a map.
type Ordered struct {
	Mapped
	Order string `query:"order" enum:"name,bytes,packets,requests" doc:"The order of the edges: by source and target, or the busiest first."`
}

func (o *Ordered) scope(now time.Time, limits Limits) (query.Scope, error) {
	scope, err := o.Mapped.scope(now, limits)
	scope.Order = query.Order(o.Order)
	return scope, err
}
