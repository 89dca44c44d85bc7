package api

import (
	"fmt"
	"io"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func (r *routes) addExports() {
	get(r, Query{ID: "grafana", Path: "/v1/exports/grafana", Summary: "The map as the frames of Grafana's node graph"},
		grafana)
	getText(r, Query{ID: "backstage", Path: "/v1/exports/backstage", Summary: "The map as a Backstage catalog file"},
		"application/yaml", backstage)
	r.addJaeger()
	r.addServiceGraph()
}

func grafana(r request[Ordered]) (*export.NodeGraph, error) {
	m, err := r.engine.Map(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	// The panel reads only the frames, and would draw a partial map as a whole one.
	return export.Grafana(m), requireWhole(&m.Status)
}

func backstage(r request[Filtered], w io.Writer) error {
	m, err := r.engine.Graph(r.ctx, r.scope)
	if err != nil {
		return err
	}
	return export.Backstage(w, m)
}

func policiesQuery() Query {
	return define(Query{
		ID: "network-policies", Path: "/v1/exports/network-policies",
		Summary: "Draft Kubernetes NetworkPolicies, by default from seven days",
		Days:    7, // to take in what runs only once a week
		Command: Command{
			Name: "network-policies", Group: Reports,
			Short:    "Draft Kubernetes NetworkPolicies that allow the traffic seen",
			Examples: []string{"svcmap network-policies --namespace shop > policies.yaml"},
			Without:  []string{"limit"}, Always: []string{"allow_partial"}, TableName: "yaml",
		},
	}, draftPolicies, func(w io.Writer, drafts *export.Drafts) error { return drafts.WriteYAML(w) })
}

type policiesInput struct {
	Common
	Namespace    []string `query:"namespace,explode" maxItems:"1000" help:"draft only for this {namespace}; repeatable"`
	AllowPartial bool     `query:"allow_partial" doc:"Give partial drafts in place of 503."`
}

func (in *policiesInput) scope(t terms) (query.Scope, error) {
	scope, err := in.Common.scope(t)
	// A draft from some of the hops would block the others.
	scope.View = topology.Physical
	scope.Layers = []calls.Layer{calls.Network}
	scope.Page = query.Page{}
	return scope, err
}

func draftPolicies(r request[policiesInput]) (*export.Drafts, error) {
	hops, err := r.engine.Map(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	if err := requireWhole(&hops.Status); err != nil && !r.in.AllowPartial {
		return nil, err
	}
	namespaces := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(r.in.Namespace, " "), ",", " ")))
	return export.Policies(hops, r.engine.Declared(), namespaces), nil
}

func requireWhole(status *servicemap.Status) error {
	if status.Partial == nil {
		return nil
	}
	return fmt.Errorf("a part of the map cannot be read now: %s", strings.Join(status.Partial.Reasons, "; "))
}
