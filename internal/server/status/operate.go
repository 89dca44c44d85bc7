// Package status is what an operator sees of a cluster, and does to it.
package status

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/status"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/messages"
)

// The routes.
const (
	StatusPath      = "/v1/cluster"
	DrainPath       = "/v1/cluster/drain"
	DismissPath     = "/v1/cluster/dismiss"
	RetryPath       = "/v1/cluster/retry"
	BadMessagesPath = "/v1/cluster/bad-messages"
)

// answerLimit is how long a member or the store may take before it counts as not answering.
const answerLimit = 2 * time.Second

// Operator is one member's side of operations. Every field is required.
type Operator struct {
	Env     *actors.Env
	Metrics prometheus.Gatherer
	URL     string
	// Clustered is false for an embedded server, which keeps no roster.
	Clustered bool
	// Credit is the limit on the member's pending bytes.
	Credit int64
	// Kafka returns nil until the consumer has started, which is before any route is served.
	Kafka func() *kafka.Consumer
	// Room returns, at once, why the store refuses new records, or nil.
	Room func() error
	// Retry returns once all that has failed has been tried again.
	Retry func(ctx context.Context, discard bool) error
	// BeginDrain returns at once.
	BeginDrain func()
}

// Kind returns the kind that every member must register.
func (o *Operator) Kind() cluster.Kind { return status.Kind(o.Env, o.describe, o.BeginDrain) }

// Draining is the answer to a request to drain.
type Draining struct {
	Member string `json:"member"`
}

// BadMessages is the Kafka messages that were kept because they could not be read in full, the latest first.
type BadMessages struct {
	Messages []kafka.BadMessage `json:"messages"`
}

type body[T any] struct{ Body T }

type drainRequest struct {
	Member string `query:"member" doc:"Its address among the members. The default is the member that is asked."`
}

// Register adds the routes.
func (o *Operator) Register(api huma.API) {
	operation := func(id, method, path, summary string, status int) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, DefaultStatus: status, Tags: []string{"cluster"}}
	}
	huma.Register(api, operation("cluster", http.MethodGet, StatusPath, "The members, and what holds them up", http.StatusOK),
		func(ctx context.Context, _ *struct{}) (*body[*Cluster], error) {
			return &body[*Cluster]{o.survey(ctx)}, nil
		})
	huma.Register(api, operation("drain", http.MethodPost, DrainPath, "Make a member hand over its work and exit", http.StatusAccepted), o.drain)
	huma.Register(api, operation("dismiss", http.MethodPost, DismissPath, "Forget a member that has died", http.StatusOK), o.dismiss)
	huma.Register(api, operation("retry", http.MethodPost, RetryPath, "Try again what has failed", http.StatusOK), o.retry)
	huma.Register(api, operation("bad-messages", http.MethodGet, BadMessagesPath, "Kafka messages that could not be read", http.StatusOK), o.badMessages)
}

func (o *Operator) drain(ctx context.Context, request *drainRequest) (*body[Draining], error) {
	view := o.Env.Member.View()
	address := strings.TrimSpace(request.Member)
	if address == "" || address == view.Self {
		o.BeginDrain()
		return &body[Draining]{Draining{view.Self}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	for _, result := range o.Env.Member.AskMembers(ctx, status.Name, &messages.DrainMember{Address: address}) {
		if result.Member != address {
			continue
		}
		// Its leaving may overtake its reply.
		if result.Err != nil && !o.leaves(ctx, address) {
			return nil, huma.Error503ServiceUnavailable(fmt.Sprintf("%s did not answer: %v", address, result.Err))
		}
		return &body[Draining]{Draining{address}}, nil
	}
	return nil, huma.Error404NotFound(fmt.Sprintf("%q is not a member; the members are: %s", address, strings.Join(view.Members, ", ")))
}

// leaves reports whether a member is out of the view before the context ends. Its connection may close sooner.
func (o *Operator) leaves(ctx context.Context, address string) bool {
	for {
		changed := o.Env.Member.ViewChanged()
		if !slices.Contains(o.Env.Member.View().Members, address) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (o *Operator) badMessages(ctx context.Context, _ *struct{}) (*body[BadMessages], error) {
	list, err := o.Kafka().BadMessages(ctx)
	if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	return &body[BadMessages]{BadMessages{list}}, nil
}
