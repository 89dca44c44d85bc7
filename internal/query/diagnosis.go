package query

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/diagnosis"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// A diagnosis examines the last five minutes, and looks for what is normal in the fifteen before.
const (
	UsuallyExamined = 5 * time.Minute
	UsuallyNormal   = 15 * time.Minute
	// LongestExamined bounds both ranges, since they are read slot by slot.
	LongestExamined = 24 * time.Hour
)

// Complaint is what a diagnosis is asked about. Its zero value is the whole map, now.
type Complaint struct {
	// Service, if set, limits it to that node and what it depends on.
	Service string
	// Examined is empty for the present or, in files, for all of their time. Normal is empty if it is to be found.
	Examined, Normal calls.Slots

	noExamples bool
}

// Diagnose says what is wrong, since when, and why. Scope.At is the present.
func (e *Engine) Diagnose(ctx context.Context, scope Scope, complaint Complaint) (*servicemap.Diagnosis, error) {
	q, answer, causes, err := e.diagnose(ctx, scope, complaint)
	if err != nil {
		return nil, err
	}
	q.addChanges(answer.Causes, causes)
	if !complaint.noExamples {
		q.addExamples(answer.Causes, causes)
	}
	answer.Status = q.status("")
	return answer, nil
}

// Incidents is Diagnose for the watches, which ask every few seconds and show no traces.
func (e *Engine) Incidents(ctx context.Context, now time.Time) (*servicemap.Diagnosis, error) {
	return e.Diagnose(ctx, Scope{At: now}, Complaint{noExamples: true})
}

// longestPart bounds the time that is diagnosed for another question, whose range may be months.
const longestPart = time.Hour

// diagnoseRange examines the end of the inquiry's range, against the end of an earlier one's if that is given.
func (q *inquiry) diagnoseRange(service string, earlier *inquiry) (*servicemap.Diagnosis, error) {
	end := func(q *inquiry) calls.Slots {
		slots, _ := q.slots()
		slots.To = min(slots.To, max(calls.SlotAt(q.env.Now().Unix()), slots.From)+1)
		return slots.Last(longestPart)
	}
	complaint := Complaint{Service: service, Examined: end(q)}
	if earlier != nil {
		complaint.Normal = end(earlier)
	}
	part, found, _, err := q.engine.diagnose(q.ctx, Scope{At: q.At, Layers: q.Layers, Allowance: q.Allowance}, complaint)
	if err == nil {
		q.inherit(part)
	}
	return found, err
}

func (e *Engine) diagnose(ctx context.Context, scope Scope, complaint Complaint) (*inquiry, *servicemap.Diagnosis, []diagnosis.Cause, error) {
	frame, stretches, err := e.frame(ctx, scope.At, complaint)
	if err != nil {
		return nil, nil, nil, err
	}
	scope.View = topology.Resolved
	scope.Slots = calls.Slots{}
	scope.Span = frame.Examined.Windows()
	scope.namedWith = frame.Normal.Windows()
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, nil, nil, err
	}
	rows, connected, err := q.readRows(stretches, complaint.Service)
	if err != nil {
		return nil, nil, nil, err
	}
	frame.Connected = connected
	if e.env.OneRun && complaint.Examined.Len() == 0 {
		frame = frame.Fit(rows, inParallel)
	}
	report := diagnosis.Diagnose(frame, rows, inParallel)
	answer := &servicemap.Diagnosis{
		State: report.State, Summary: report.Summary, Service: complaint.Service, Symptoms: append([]servicemap.Symptom{}, report.Symptoms...),
		Range:      servicemap.Range{From: frame.Examined.From.Start(), To: frame.Examined.To.Start()},
		BeforeFrom: frame.Normal.From.Start(), BeforeTo: frame.Normal.To.Start(),
	}
	err = q.addOwners(answer, report)
	if missing := q.missingNow(); answer.State == servicemap.Normal && missing != "" {
		answer.State = servicemap.Unknown
		answer.Summary = "Cannot tell: " + missing + "."
	}
	return q, answer, report.Causes, err
}

// frame also returns the stretches of time that are to be read.
func (e *Engine) frame(ctx context.Context, now time.Time, complaint Complaint) (frame diagnosis.Frame, stretches []calls.Slots, err error) {
	frame = diagnosis.Frame{Examined: complaint.Examined, Normal: complaint.Normal, Trusted: complaint.Normal.Len() > 0}
	if !e.env.OneRun {
		frame.Now = calls.SlotAt(e.Now().Unix())
	}
	switch {
	case frame.Examined.Len() > 0:
	case e.env.OneRun:
		extent, err := e.Extent(ctx)
		if err != nil {
			return frame, nil, err
		}
		frame.Examined = calls.SlotsIn(extent).Last(LongestExamined)
	default:
		frame.Live = true
		frame.Now = calls.SlotAt(now.Unix())
		frame.Examined = calls.Slots{To: frame.Now + 1}.Last(UsuallyExamined)
	}
	if !frame.Trusted {
		frame.Normal = calls.Slots{To: frame.Examined.From}.Last(UsuallyNormal)
	}
	stretches = []calls.Slots{frame.Normal, frame.Examined}
	if frame.Live && !frame.Trusted {
		// A long incident must not become its own normal.
		since, err := watch.IncidentsSince(ctx, e.env)
		if earlier := (calls.Slots{To: calls.SlotAt(since.Unix())}).Last(UsuallyNormal); err == nil && earlier.Len() > 0 {
			frame.Normal.From = min(frame.Normal.From, earlier.From)
			stretches = append(stretches, earlier)
		}
	}
	return frame, stretches, nil
}

func inParallel(n int, work func(int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // no work fails
}

// missingNow says what the map lacks of the time that was examined, though it has been sent.
func (q *inquiry) missingNow() string {
	switch {
	case len(q.reasons) > 0:
		return "a part of the map could not be read"
	case len(q.heldUp()) > 0:
		return "a fault holds up some records"
	}
	return ""
}

// addOwners fills in the causes and suspects, and describes every node that the answer names.
func (q *inquiry) addOwners(answer *servicemap.Diagnosis, report *diagnosis.Report) error {
	kinds := map[string]topology.Kind{}
	for _, cause := range slices.Concat(report.Causes, report.Suspects) {
		kinds[cause.ID] = cause.Kind
	}
	for _, symptom := range report.Symptoms {
		kinds[symptom.ID] = q.names.Kind(symptom.ID)
	}
	err := q.learn(endpointsOf(kinds))
	answer.Nodes = []servicemap.Node{}
	for node := range endpointsOf(kinds) {
		answer.Nodes = append(answer.Nodes, q.subject(node).node())
	}
	slices.SortFunc(answer.Nodes, func(a, b servicemap.Node) int { return cmp.Compare(a.ID, b.ID) })
	owned := func(causes []diagnosis.Cause) []servicemap.Cause {
		shown := make([]servicemap.Cause, len(causes))
		for i, cause := range causes {
			described := q.subject(endpointOf(cause.ID, cause.Kind))
			shown[i] = cause.Cause
			shown[i].Owner = cmp.Or(slices.Concat(described.values("owner"), described.values("team"))...)
			shown[i].Tier = cmp.Or(described.values("tier")...)
		}
		return shown
	}
	answer.Causes = owned(report.Causes)
	answer.Suspects = owned(report.Suspects)
	return err
}
