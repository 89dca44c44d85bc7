package api

import (
	"context"
	"io"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Queries lists every question about the map. Both the routes and the CLI's commands are made from it.
func Queries() []Query {
	return slices.Concat([]Query{diagnosisQuery()}, mapQueries(), serviceQueries(), pairQueries(), traceQueries(), reportQueries())
}

// Query is the one definition of a question. Make it with define.
type Query struct {
	// ID, Path and Summary are those of its operation in the OpenAPI document.
	ID, Path, Summary string
	// Days is the length of the range where from is not given, if not an hour.
	Days int
	// Limit is the default of limit, for an answer that is a ranking and not a whole list.
	Limit int
	// Help replaces that of shared parameters, by their names.
	Help map[string]string
	// Command is left empty for a query that has only a route.
	Command Command

	// NewAnswer returns an empty answer to decode into.
	NewAnswer func() Answer
	// Table writes an answer for people. It is nil where the table of a map serves.
	Table func(io.Writer, Answer) error
	// Extend adds a page to an answer. It is nil where only the first page is wanted.
	Extend func(whole, page Answer)
	// OfFiles is set if the command can also read files, with no server. It reads the parameters.
	OfFiles func(values url.Values, now time.Time) (AnswerFunc, error)

	input    reflect.Type
	register func(*routes)
}

// Command is how the CLI offers a query.
type Command struct {
	Name, Short string
	Group       Group
	// Examples holds lines of shell.
	Examples []string
	// Without names the parameters that get no flag, and Always the switches that the command always sets.
	Without, Always []string
	// TableName is the name of the format that Table writes, if not "table".
	TableName string
	// Variant, if set, is another query that the command can ask.
	Variant *Variant
}

// Variant is a query that a command asks in place of its own. It takes the same flags.
type Variant struct {
	Query
	// Switch is the flag that picks it, and Help describes that.
	Switch, Help string
	// Implied reports whether the parameters make sense only to the variant, so that the switch can be left out.
	Implied func(url.Values) bool
}

// Group is a heading in the CLI's help.
type Group string

// The groups.
const (
	WholeMap      Group = "Ask a server about the whole map"
	ServiceOrEdge Group = "Ask about a service or an edge"
	Reports       Group = "Reports"
)

// Answer is a pointer to a type that embeds servicemap.Status.
type Answer interface {
	Standing() *servicemap.Status
}

// request is one asking of a query, whose parameters are an In.
type request[In any] struct {
	ctx    context.Context
	engine *query.Engine
	scope  query.Scope
	in     *In
}

// define completes a query with how it is answered and written. The fields of In are its parameters; see Parameter.
// If Out has a method Extend(*Out), the CLI fetches all its pages.
func define[In, Out any, I pointerTo[In], A answerOf[Out]](
	q Query, answer func(request[In]) (*Out, error), table func(io.Writer, *Out) error,
) Query {
	q.input = reflect.TypeFor[In]()
	q.register = func(r *routes) { get[In, Out, I](r, q, answer) }
	q.NewAnswer = func() Answer { return A(new(Out)) }
	if table != nil {
		q.Table = func(w io.Writer, whole Answer) error { return table(w, whole.(A)) }
	}
	type paged interface{ Extend(*Out) }
	if _, isPaged := q.NewAnswer().(paged); isPaged && q.Limit == 0 {
		q.Extend = func(whole, page Answer) { whole.(paged).Extend(page.(A)) }
	}
	return q
}

type answerOf[Out any] interface {
	*Out
	Answer
}

// byScope answers with a method of the engine that needs only the scope.
func byScope[In, Out any](
	method func(*query.Engine, context.Context, query.Scope) (*Out, error),
) func(request[In]) (*Out, error) {
	return func(r request[In]) (*Out, error) { return method(r.engine, r.ctx, r.scope) }
}
