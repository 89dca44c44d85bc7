package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The id goes in a parameter, where no proxy changes it.
const servicePath = "/v1/services/-"

func mapQuestion(use, short, path string, table func(io.Writer, *servicemap.Map) error, parameters []parameter) question[servicemap.Map, *servicemap.Map] {
	return question[servicemap.Map, *servicemap.Map]{
		use: use, short: short, path: path, parameters: parameters, table: table,
		asMap: func(m *servicemap.Map) *servicemap.Map { return m }, extend: (*servicemap.Map).Extend,
	}
}

func mapQuestions() []*cobra.Command {
	all := limitParameter("all")
	top := mapQuestion("top", "List the busiest edges", "/v1/top-edges", nil, orderedParameters(limitParameter("20")))
	top.extend = nil
	return []*cobra.Command{
		mapQuestion("graph", "Print a server's map", "/v1/graph", nil, orderedParameters(all)).command(),
		top.command(),
		mapQuestion("denied", "List blocked attempts", "/v1/denied", render.Denied, orderedParameters(all)).command(),
		mapQuestion("tier-inversions", "List the services that depend on a less critical tier", "/v1/tier-inversions", render.TierInversions,
			filterParameters(parameter{"max-tier", -1, "only callers whose tier number is at most `N`; -1 for all"}, all)).command(),
		question[servicemap.Cycles, *servicemap.Cycles]{
			use: "cycles", short: "List the services that depend on each other", path: "/v1/cycles",
			parameters: mapParameters(all), table: render.Cycles, extend: (*servicemap.Cycles).Extend,
		}.command(),
		question[servicemap.Coverage, *servicemap.Coverage]{
			use: "coverage", short: "Say what each layer sees and misses", path: "/v1/coverage",
			parameters: filterParameters(all), table: render.Coverage, extend: (*servicemap.Coverage).Extend,
		}.command(),
		question[servicemap.Matches, *servicemap.Matches]{
			use: "search TEXT", short: "Find services by name, address or property", path: "/v1/search", arguments: []string{"q"},
			parameters: filterParameters(all), table: render.Matches, extend: (*servicemap.Matches).Extend,
		}.command(),
		question[servicemap.PropertyList, *servicemap.PropertyList]{
			use: "properties", short: "List the properties that services have", path: "/v1/properties",
			parameters: filterParameters(), table: render.Properties, extend: (*servicemap.PropertyList).Extend,
		}.command(),
	}
}

func serviceQuestions() []*cobra.Command {
	service := []string{"service"}
	around := func(name, short string, table func(io.Writer, *servicemap.Map) error) *cobra.Command {
		q := mapQuestion(name+" SERVICE", short, servicePath+"/"+name, table, orderedParameters(depthParameter(1), limitParameter("all")))
		q.arguments = service
		return q.command()
	}
	return []*cobra.Command{
		around("dependencies", "Print what a service calls", nil),
		around("callers", "Print what calls a service", render.Callers),
		question[servicemap.BlastRadius, *servicemap.BlastRadius]{
			use: "blast-radius SERVICE", short: "Say who suffers if a service fails", path: servicePath + "/blast-radius", arguments: service,
			parameters: filterParameters(depthParameter(0), parameter{"group-by", "", "also tally by this `property`"},
				parameter{"skip-traces", false, "do not read whole traces to tell traced paths, which is quicker"}, limitParameter("all")),
			table: render.BlastRadius, extend: (*servicemap.BlastRadius).Extend,
		}.command(),
		question[servicemap.UnhealthyDependencies, *servicemap.UnhealthyDependencies]{
			use: "unhealthy SERVICE", short: "Find the deepest unhealthy dependency of a service", path: servicePath + "/unhealthy", arguments: service,
			parameters: []parameter{{"min-error-rate", "0.05", "the `share` of failed requests from which a node is unhealthy"}, hideParameter(), limitParameter("all")},
			table:      render.Unhealthy, extend: (*servicemap.UnhealthyDependencies).Extend,
		}.command(),
		question[servicemap.Service, *servicemap.Service]{
			use: "service SERVICE", short: "Describe a service, with the history of its properties", path: servicePath, arguments: service,
			table: render.Service,
		}.command(),
	}
}

func pairQuestions() []*cobra.Command {
	pair := []string{"source", "target"}
	return []*cobra.Command{
		question[servicemap.Paths, *servicemap.Paths]{
			use: "path CALLER CALLEE", short: "List the ways from one service to another, shortest first", path: "/v1/paths", arguments: pair,
			parameters: []parameter{depthParameter(0), limitParameter("10"), hideParameter(), hopsParameter()},
			table:      render.Paths, asMap: func(paths *servicemap.Paths) *servicemap.Map { return &paths.Map },
		}.command(),
		question[servicemap.Explanation, *servicemap.Explanation]{
			use: "explain CALLER CALLEE", short: "Say why an edge exists, or what there is in its place", path: "/v1/explain", arguments: pair,
			parameters: viewParameters(), table: render.Explanation,
		}.command(),
		question[servicemap.History, *servicemap.History]{
			use: "history CALLER CALLEE", short: "Print an edge's traffic over time, with first and last seen", path: "/v1/history", arguments: pair,
			parameters: viewParameters(), table: render.History, extend: (*servicemap.History).Extend,
		}.command(),
	}
}
