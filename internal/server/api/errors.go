package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/query"
)

// unknownNode is the problem document of a 404.
type unknownNode struct {
	huma.ErrorModel
	Suggestions []string `json:"suggestions"`
}

// notFound refuses a name that no node has.
func notFound(detail string, suggestions []string) error {
	return &unknownNode{huma.ErrorModel{Status: http.StatusNotFound, Title: "Not Found", Detail: detail}, suggestions}
}

// refusal gives each of the engine's errors its status.
func (r *routes) refusal(ctx context.Context, err error) error {
	var unknown *query.UnknownError
	switch {
	case errors.As(err, &unknown):
		return notFound(err.Error(), unknown.Suggestions)
	case errors.Is(err, query.ErrNoBaseline):
		return huma.Error400BadRequest(err.Error())
	case errors.Is(err, query.ErrTooCostly):
		return huma.Error422UnprocessableEntity(err.Error())
	case ctx.Err() != nil:
		return huma.Error504GatewayTimeout(fmt.Sprintf("the query took longer than %s; ask for a shorter range or less depth", r.limits.Timeout))
	}
	return tryLater(err.Error())
}

func tryLater(reason string) error {
	return huma.ErrorWithHeaders(huma.Error503ServiceUnavailable(reason), http.Header{"Retry-After": {"1"}})
}
