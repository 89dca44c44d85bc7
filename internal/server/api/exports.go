package api

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// defaultPolicyDays takes in what runs only once a week.
const defaultPolicyDays = 7

type policiesInput struct {
	Common
	Namespace    []string `query:"namespace,explode" maxItems:"1000" doc:"Draft only for this Kubernetes namespace. Default: all."`
	AllowPartial bool     `query:"allow_partial" doc:"Give partial drafts in place of 503."`
}

func (in *policiesInput) scope(now time.Time, limits Limits) (query.Scope, error) {
	in.startByDefault(defaultPolicyDays, now)
	scope, err := in.Common.scope(now, limits)
	// A draft from some of the hops would block the others.
	scope.View = topology.Physical
	scope.Layers = []calls.Layer{calls.Network}
	scope.Page = query.Page{}
	return scope, err
}

func (r *routes) addExports() {
	get(r, "grafana", "/v1/exports/grafana", "The map as the frames of Grafana's node graph",
		func(ctx context.Context, scope query.Scope, _ *Ordered) (*export.NodeGraph, error) {
			m, err := r.engine.Map(ctx, scope)
			if err != nil {
				return nil, err
			}
			// The panel reads only the frames, and would draw a partial map as a whole one.
			return export.Grafana(m), requireWhole(&m.Status)
		})
	getText(r, "backstage", "/v1/exports/backstage", "The map as a Backstage catalog file", "application/yaml",
		func(ctx context.Context, scope query.Scope, _ *Filtered, w io.Writer) error {
			m, err := r.engine.Graph(ctx, scope)
			if err != nil {
				return err
			}
			return export.Backstage(w, m)
		})
	get(r, "network-policies", "/v1/exports/network-policies", "Draft Kubernetes NetworkPolicies, by default from seven days", r.draftPolicies)
	r.addJaeger()
	r.addServiceGraph()
}

func (r *routes) draftPolicies(ctx context.Context, scope query.Scope, in *policiesInput) (*export.Drafts, error) {
	hops, err := r.engine.Map(ctx, scope)
	if err != nil {
		return nil, err
	}
	if err := requireWhole(&hops.Status); err != nil && !in.AllowPartial {
		return nil, err
	}
	return export.Policies(hops, r.engine.Declared(), strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(in.Namespace, " "), ",", " ")))), nil
}

func requireWhole(status *servicemap.Status) error {
	if status.Partial == nil {
		return nil
	}
	return fmt.Errorf("a part of the map cannot be read now: %s", strings.Join(status.Partial.Reasons, "; "))
}
