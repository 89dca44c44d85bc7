package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/servicemap"
)

var evidenceTexts = map[topology.Evidence]string{
	topology.NoIntermediary: "the records name both ends",
	topology.FarEnd:         "a record names the far end beyond the intermediary",
	topology.DeclaredRoute:  "the inventory routes the intermediary's listener to the callee",
	topology.OnlyCandidate:  "the intermediary had only one caller, or only one backend",
	topology.OtherLayer:     "the intermediary is shared, but metrics or traces show this pair",
	topology.Rhythm:         "the intermediary is shared, so its backends' volumes over time were fitted to its callers'",
	topology.Volume:         "the intermediary is shared, so the caller's traffic was split over its backends by volume",
	topology.HalfMissing:    "the hop on the intermediary's other side was not logged",
	topology.TooWide:        "the intermediary has too many callers and backends to pair them",
}

var directionTexts = map[topology.Basis]string{
	topology.ByRecord:       "the records say who opened the connection",
	topology.ByDeclaredPort: "the inventory says that the callee listens on the port",
	topology.ByRepeatedPort: "the callee's port stayed the same while the caller's varied",
	topology.ByLowerPort:    "nothing better was known, so the end with the lower port was taken for the callee",
	topology.ByFirstSender:  "the ports tell nothing, so the end that sent first was taken for the caller",
	topology.ByGuess:        "both ends began to send in the same second, so this is a guess",
}

func showLink(flow *topology.Flow, counted topology.Counts) servicemap.Link {
	link := servicemap.Link{
		Port: int(flow.Port), Via: orEmpty(flow.Via.Names()), Confidence: flow.Confidence(),
		Evidence:  servicemap.Reason{Rule: flow.Evidence.String(), Text: evidenceTexts[flow.Evidence]},
		Direction: servicemap.Reason{Rule: flow.Basis.String(), Text: directionTexts[flow.Basis]},
		Logged:    []servicemap.Observation{}, Counted: servicemap.Traffic(counted),
	}
	link.SourceZone, _ = flow.Caller.Place()
	link.TargetZone, _ = flow.Callee.Place()
	for end, counts := range flow.Ends {
		if counts != (topology.Counts{}) {
			link.Logged = append(link.Logged, servicemap.Observation{Observer: observer(&flow.Link, end), Traffic: servicemap.Traffic(counts)})
		}
	}
	return link
}

func observer(link *topology.Link, end int) string {
	switch {
	case link.Vantage == topology.AtRelay:
		return "relay"
	case link.Vantage == topology.AtGateway:
		return "gateway"
	case link.Vantage == topology.AtTransit:
		return "transit"
	case link.Vantage == topology.AtRouter:
		return [2]string{topology.AtCaller: "router_from_caller", topology.AtCallee: "router_from_callee"}[end]
	case link.Observer != 0:
		return "either_end"
	case end == topology.AtCaller:
		return "caller"
	}
	return "callee"
}

func sayCalls(say func(string, ...any), layer string, seen *servicemap.Calls) {
	if seen == nil {
		return
	}
	if seen.Requests > 0 {
		kinds := seen.ErrorKinds(func(n uint64) string { return strconv.FormatUint(n, 10) })
		if kinds != "" {
			kinds = " (" + kinds + ")"
		}
		say("%s show requests: %d, of which %d failed%s.", layer, seen.Requests, seen.Errors, kinds)
	}
	if seen.UncertainRequests > 0 {
		say("That may be off by %d: the input cannot tell whether some are repeats, when they were made, or who got them.",
			seen.UncertainRequests)
	}
	if seen.Connections > 0 {
		say("%s show connections: %d.", layer, seen.Connections)
	}
	if seen.Async {
		say("The caller does not wait for an answer.")
	}
	if seen.CalleeInferred {
		say("%s know the callee only by the caller's name for it.", layer)
	}
	if len(seen.ExampleTraces) > 0 {
		say("Example traces: %s.", strings.Join(seen.ExampleTraces, ", "))
	}
	if len(seen.FailedTraces) > 0 {
		say("Failed traces: %s.", strings.Join(seen.FailedTraces, ", "))
	}
}

// summarise puts an explanation into sentences.
func summarise(x *servicemap.Explanation) []string {
	var lines []string
	say := func(format string, args ...any) {
		if line := fmt.Sprintf(format, args...); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	switch {
	case x.Edge == nil:
		say("No call from %s to %s was seen in this range.", x.Source, x.Target)
	case x.Edge.Inferred:
		say("%s may call %s: the edge is inferred, with %.0f%% confidence.", x.Source, x.Target, 100*x.Edge.Confidence)
	default:
		say("%s calls %s.", x.Source, x.Target)
	}
	if x.Edge != nil && x.Edge.Monitoring {
		say("This is monitoring, so no walk passes through it.")
	}
	if x.Edge != nil {
		for _, doubt := range x.Edge.Uncertain {
			say("Uncertain %s: %s.", doubt.About, doubt.Text)
		}
	}
	for _, link := range x.Links {
		if via := slices.DeleteFunc(slices.Clone(link.Via), topology.IsBetween); len(via) > 0 {
			say("Calls pass through %s.", strings.Join(via, ", then "))
		}
		if slices.ContainsFunc(link.Via, topology.IsBetween) {
			say("Each Kubernetes node logged its own address for its pod's, so their records were joined as the hops of an intermediary are.")
		}
		say("Evidence: %s.", link.Evidence.Text)
		say("Direction: %s.", link.Direction.Text)
	}
	sayFit(say, x)
	for _, joined := range x.Names {
		if joined.Rule == string(names.ServedSeveral) {
			say("%s is a node of its own: %s.", joined.Name, joined.Text)
		} else {
			say("%s is %s: %s.", joined.Name, joined.Node, joined.Text)
		}
	}
	if x.Edge != nil {
		sayCalls(say, "Metrics", x.Edge.IPC)
		sayCalls(say, "Traces", x.Edge.Trace)
		sayDependence(say, x.Edge)
	}
	if x.Denied != nil {
		say("Attempts were blocked (%d, on ports %s), and those make no edge.", x.Denied.Attempts, strings.Trim(fmt.Sprint(x.Denied.Ports), "[]"))
	}
	if x.Reversed != nil {
		say("There is an edge the other way: %s calls %s.", x.Target, x.Source)
	}
	if len(x.Indirect) > 0 {
		say("It is reached through others: %s.", strings.Join(x.Indirect, " -> "))
	}
	if x.Edge == nil && (len(x.Gaps) > 0 || x.Partial != nil) {
		say("Some data is missing, so a call may have gone unseen.")
	}
	return lines
}
