package api

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func diagnosisQuery() Query {
	q := define(Query{
		ID: "diagnosis", Path: "/v1/diagnosis", Summary: "What is wrong, since when, and why",
		Command: Command{
			Name: "diagnose", Group: WholeMap, Short: "Say what is wrong, since when, and why",
			Examples: []string{"svcmap diagnose", "svcmap diagnose checkout --from -30m", "svcmap diagnose --input spans.jsonl.gz"},
		},
	}, func(r request[diagnosisInput]) (*servicemap.Diagnosis, error) {
		return r.engine.Diagnose(r.ctx, r.scope, r.in.complaint)
	}, render.Diagnosis)
	q.OfFiles = diagnoseFiles
	return q
}

type diagnosisInput struct {
	Service    string `query:"service" maxLength:"4096" argument:"[SERVICE]" doc:"Examine only this node and what it depends on."`
	From       string `query:"from" help:"start {time} to examine: RFC 3339, Unix seconds, or a time ago such as -30m (default: 5 minutes before --to)"`
	To         string `query:"to" help:"end {time} (default: now)"`
	BeforeFrom string `query:"before_from" help:"start of a {time} that was normal (default: 15 minutes before --before-to)"`
	BeforeTo   string `query:"before_to" help:"end of that {time} (default: --from)"`
	Layers     string `query:"layers" help:"{list} of layers: network, ipc, trace (default: all)"`

	complaint query.Complaint
}

func (in *diagnosisInput) scope(t terms) (scope query.Scope, err error) {
	scope = query.Scope{At: t.now, Allowance: t.allowance()}
	in.complaint.Service = in.Service
	examined, err := parseSlots("", in.From, in.To, t.now, t.now, query.UsuallyExamined)
	if err != nil {
		return scope, err
	}
	if in.From+in.To != "" {
		in.complaint.Examined = examined
	}
	if in.BeforeFrom+in.BeforeTo != "" {
		in.complaint.Normal, err = parseSlots("before_", in.BeforeFrom, in.BeforeTo, t.now, examined.From.Start(), query.UsuallyNormal)
	}
	if normal := in.complaint.Normal; err == nil && normal.Len() > 0 && examined.Contains(normal.From) && normal.To <= examined.To {
		err = fmt.Errorf("the normal time lies within the examined one, which starts at %s", examined.From.Start().Format(time.RFC3339))
	}
	if err == nil {
		scope.Layers, err = query.ParseLayers(in.Layers)
	}
	return scope, err
}

// parseSlots widens two parameters to whole slots. Their names start with prefix.
func parseSlots(prefix, fromText, toText string, now, usualEnd time.Time, usualLength time.Duration) (slots calls.Slots, err error) {
	to := usualEnd
	if toText != "" {
		if to, _, err = parseTime(prefix+"to", toText, now); err != nil {
			return slots, err
		}
	}
	from := to.Add(-usualLength)
	if fromText != "" {
		if from, _, err = parseTime(prefix+"from", fromText, now); err != nil {
			return slots, err
		}
	}
	slots = calls.SlotsOf(from, to)
	switch {
	case !from.Before(to) || slots.Len() == 0:
		return slots, fmt.Errorf("%sfrom (%s) is not before %[1]sto (%[3]s)", prefix, from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
	case to.Sub(from) > query.LongestExamined:
		return slots, fmt.Errorf("%sfrom is more than %g hours before %[1]sto, which is the limit of a diagnosis", prefix, query.LongestExamined.Hours())
	}
	return slots, nil
}

// AnswerFunc answers a question that has been read.
type AnswerFunc func(context.Context, *query.Engine) (Answer, error)

func diagnoseFiles(values url.Values, now time.Time) (AnswerFunc, error) {
	in := &diagnosisInput{
		Service: values.Get("service"), From: values.Get("from"), To: values.Get("to"),
		BeforeFrom: values.Get("before_from"), BeforeTo: values.Get("before_to"), Layers: values.Get("layers"),
	}
	scope, err := in.scope(terms{now: now})
	scope.Allowance = nil // the files are the user's own
	return func(ctx context.Context, engine *query.Engine) (Answer, error) {
		return engine.Diagnose(ctx, scope, in.complaint)
	}, err
}
