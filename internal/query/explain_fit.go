package query

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// An explanation has the fits of the range's last periods, and in each the largest of the other callers.
const (
	maxFitPeriods = 4
	maxOtherTerms = 20
)

// explainFits adds the fits that bear on the pair. The flows are all of the source's links.
func (q *inquiry) explainFits(x *servicemap.Explanation, flows []topology.Flow, source, target string) error {
	var shared []string
	for i := range flows {
		if evidence := flows[i].Evidence; evidence == topology.Rhythm || evidence == topology.Volume {
			shared = append(shared, flows[i].Via.Names()[0])
		}
	}
	slices.Sort(shared)
	for _, via := range slices.Compact(shared) {
		for _, period := range q.lastPeriods() {
			fit, err := intermediary.FitOf(q.ctx, q.env.Store, via, period)
			if err != nil {
				return err
			}
			if shown := showFit(fit, period, via, source, target); shown != nil {
				x.Fits = append(x.Fits, *shown)
			}
		}
	}
	return nil
}

func (q *inquiry) lastPeriods() (periods []topology.Period) {
	for _, w := range q.coverage.within(q.Span) {
		if n := len(periods); n == 0 || periods[n-1] != w.Period() {
			periods = append(periods, w.Period())
		}
	}
	return periods[max(len(periods)-maxFitPeriods, 0):]
}

// showFit returns nil if the fit does not hold the pair.
func showFit(fit *messages.Fit, period topology.Period, via, source, target string) *servicemap.Fit {
	n := slices.IndexFunc(fit.GetBackends(), func(b *messages.FitBackend) bool { return b.Node == target })
	if n < 0 {
		return nil
	}
	backend := fit.Backends[n]
	var own, others []servicemap.FitTerm
	for _, term := range backend.Terms {
		if caller, shown := fit.Callers[term.Caller], showTerm(fit, term); caller.Node == source && caller.Junction == via {
			own = append(own, shown)
		} else if shown.Verdict == servicemap.Found {
			others = append(others, shown)
		}
	}
	if len(own) == 0 {
		return nil
	}
	slices.SortStableFunc(others, func(a, b servicemap.FitTerm) int { return cmp.Compare(b.Share, a.Share) })
	shown := &servicemap.Fit{
		Period:  servicemap.Range{From: period.Range().From.Start(), To: period.Range().To.Start()},
		Range:   servicemap.Range{From: topology.Window(fit.From).Start(), To: topology.Window(fit.To).Start()},
		Windows: int(fit.Windows), Via: via, Measure: "bytes", Terms: append(own, others[:min(len(others), maxOtherTerms)]...),
		Explained: tidy(backend.Explained), Steady: min(tidy(backend.Steady/backend.Mean), 1),
	}
	if fit.Packets {
		shown.Measure = "packets"
	}
	return shown
}

func showTerm(fit *messages.Fit, term *messages.FitTerm) servicemap.FitTerm {
	ratio := cmp.Or(fit.Ratio, 1)
	shown := servicemap.FitTerm{
		Caller: fit.Callers[term.Caller].Node, Verdict: servicemap.Found, Confidence: float64(term.Percent) / 100,
		Share: tidy(term.Coefficient / ratio), Error: min(tidy(term.Error/ratio), 1), From: bound(term.From), Until: bound(term.To),
	}
	switch {
	case !fit.Callers[term.Caller].Placed:
		shown.Verdict = servicemap.Undecided
		shown.Confidence = 0
	case term.Percent == 0:
		shown.Verdict = servicemap.RuledOut
	case term.Percent <= 50:
		shown.Verdict = servicemap.Candidate
	}
	return shown
}

// tidy keeps four decimals of a fraction that cannot be negative.
func tidy(fraction float32) float64 { return math.Round(1e4*float64(max(fraction, 0))) / 1e4 }

func bound(window uint32) *time.Time {
	if window == 0 {
		return nil
	}
	return new(topology.Window(window).Start())
}

// sayFit puts the source's terms in the latest fit into sentences.
func sayFit(say func(string, ...any), x *servicemap.Explanation) {
	if len(x.Fits) == 0 {
		if slices.ContainsFunc(x.Links, func(link servicemap.Link) bool { return link.Evidence.Rule == topology.Volume.String() }) {
			say("There is no fit of volumes over time for this pair: that takes over two hours of traffic.")
		}
		return
	}
	fit := x.Fits[len(x.Fits)-1]
	for _, term := range fit.Terms {
		if term.Caller != x.Source {
			break
		}
		var when string
		if term.From != nil {
			when += " from " + term.From.Format(time.RFC3339)
		}
		if term.Until != nil {
			when += " until " + term.Until.Format(time.RFC3339)
		}
		switch most := 100 * (term.Share + 2*term.Error); term.Verdict {
		case servicemap.Found:
			say("Fit%s: about %.0f%% of its %s into %s arrive at %s.", when, min(100*term.Share, 100), fit.Measure, fit.Via, x.Target)
		case servicemap.Candidate:
			say("Fit%s: the pair is not shown, but could be hidden in the noise at %s.", when, x.Target)
		case servicemap.RuledOut:
			say("Fit%s: %s is behind %s, but does not follow this caller. Under %.1f%% of the caller's %s could arrive there unnoticed.",
				when, x.Target, fit.Via, max(most, 0.1), fit.Measure)
		default:
			say("Fit: %s is too small, too steady or too like another caller to be found behind %s, so it keeps all its candidates.", x.Source, fit.Via)
		}
	}
}
