package main

import (
	"errors"
	"io"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func reportQuestions() []*cobra.Command {
	return []*cobra.Command{
		question[servicemap.UnusedServices, *servicemap.UnusedServices]{
			use: "unused", short: "List the services that nobody has called for a time, probes aside", path: "/v1/reports/unused", usualRange: "90 days",
			parameters: []parameter{
				{"filter", []string{}, "list only the nodes with `PROPERTY=VALUE` or PROPERTY!=VALUE; repeatable"},
				{"hide", []string{}, "take the callers with `PROPERTY=VALUE` for probes, as those with role=monitoring or role=probe are; repeatable"},
				limitParameter("all"),
			},
			table: render.Unused, extend: (*servicemap.UnusedServices).Extend,
		}.command(),
		question[servicemap.CallerShares, *servicemap.CallerShares]{
			use: "shares SERVICE", short: "Print each caller's share of a service over time, and who still calls it",
			path: servicePath + "/shares", arguments: []string{"service"}, usualRange: "30 days",
			parameters: []parameter{{"steps", 6, "cut the time into `N` steps"}, hideParameter(), limitParameter("all")},
			table:      render.Shares, extend: (*servicemap.CallerShares).Extend,
		}.command(),
		question[servicemap.TransferCost, *servicemap.TransferCost]{
			use: "cost", short: "Price the traffic across zones and through NAT gateways", path: "/v1/reports/cost",
			parameters: filterParameters(
				parameter{"cross-zone-price", "0.02", "`price` of a GiB between zones, with what both ends pay"},
				parameter{"nat-price", "0.045", "`price` of a GiB through a NAT gateway"},
				parameter{"group-by", "", "merge the nodes that share a `property`"}, limitParameter("all")),
			table: render.TransferCost, extend: (*servicemap.TransferCost).Extend,
		}.command(),
		question[export.Drafts, *export.Drafts]{
			use: "network-policies", short: "Draft Kubernetes NetworkPolicies that allow the traffic seen", path: "/v1/exports/network-policies",
			usualRange: "7 days", parameters: []parameter{{"namespace", []string{}, "draft only for this `namespace`; repeatable"}},
			always:    url.Values{"allow_partial": {"true"}},
			tableName: "yaml", table: func(w io.Writer, drafts *export.Drafts) error { return drafts.WriteYAML(w) },
		}.command(),
	}
}

func diffCommand() *cobra.Command {
	return question[servicemap.CheckedDiff, *servicemap.CheckedDiff]{
		use: "diff", short: "Compare the map with that of an earlier range", path: "/v1/diff",
		parameters: mapParameters(
			parameter{"before-from", "", "start `time` of the earlier range (default: one as long as the later range)"},
			parameter{"before-to", "", "its end `time` (default: --from)"},
			parameter{"factor", "2", "how many `times` higher or lower a rate of bytes or requests must be to count as changed"},
			parameter{"service", "", "only the edges to, from or through this `node`"},
			parameter{"fail-on", []string{}, "`rules` that give exit status 1, or 3 if data is missing: added, removed, changed, error-rate=5%, " +
				"error-rate-rise=1%, p99=500ms, p99-rise=100ms or 50%, and likewise p50 and p90"},
			parameter{"min-requests", 20, "the fewest requests on which an edge is judged by a threshold"},
		),
		table:  func(w io.Writer, diff *servicemap.CheckedDiff) error { return render.Diff(w, &diff.Diff) },
		extend: (*servicemap.CheckedDiff).Extend, verdict: judge,
	}.command()
}

func judge(diff *servicemap.CheckedDiff) error {
	render.Gaps(os.Stderr, diff.BeforeGaps)
	if diff.Verdict == nil {
		return nil
	}
	render.Verdict(os.Stderr, diff.Verdict)
	switch diff.Verdict.Outcome {
	case servicemap.Passed:
		return nil
	case servicemap.Failed:
		return errors.New("the check failed")
	}
	return errInconclusive
}
