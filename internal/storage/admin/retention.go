package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/storage/retention"
)

// RetentionPath is the route that changes the retention.
const RetentionPath = "/v1/store/retention"

// RetentionChange is the request for it.
type RetentionChange struct {
	Retention  []string `json:"retention,omitempty" doc:"Settings as --retention takes them. They replace the whole retention."`
	TrustClock bool     `json:"trust_clock,omitempty" doc:"Take the member's clock for right."`
	Confirm    bool     `json:"confirm,omitempty" doc:"Without it, a change that would delete history is only described."`
}

// RetentionOutcome is the answer.
type RetentionOutcome struct {
	Applied bool `json:"applied"`
	// Cuts is what the change deletes, or would.
	Cuts []RetentionCut `json:"cuts"`
	// Retention is the one in force afterwards.
	Retention []StoreRule `json:"retention"`
}

// RetentionCut is a rule under which more history goes.
type RetentionCut struct {
	StoreRule
	Was  string    `json:"was"`
	From time.Time `json:"from,omitzero" doc:"With to, the stored history that is too old now. Absent if none is yet."`
	To   time.Time `json:"to,omitzero"`
}

func (a *Admin) changeRetention(ctx context.Context, request *body[RetentionChange]) (*RetentionOutcome, error) {
	if request.Body == nil {
		return nil, huma.Error400BadRequest("the body is missing")
	}
	change := retention.Change{TrustClock: request.Body.TrustClock, Confirmed: request.Body.Confirm}
	if len(request.Body.Retention) > 0 {
		wanted, err := rollup.ParseRetention(request.Body.Retention...)
		if err != nil {
			return nil, huma.Error400BadRequest(err.Error())
		}
		change.Retention = &wanted
	}
	cuts, applied, err := a.config.History().Apply(ctx, change)
	if err != nil {
		return nil, err
	}
	outcome := &RetentionOutcome{Applied: applied, Cuts: []RetentionCut{}, Retention: a.rules()}
	for _, cut := range cuts {
		shown := RetentionCut{StoreRule: storeRule(cut.Rule), Was: cut.Was.String()}
		if !cut.Loses.Empty() {
			shown.From = cut.Loses.From.Start()
			shown.To = cut.Loses.To.Start()
		}
		outcome.Cuts = append(outcome.Cuts, shown)
	}
	return outcome, nil
}

func storeRule(rule rollup.Rule) StoreRule {
	return StoreRule{Layer: rule.Layer, Name: rule.What, Kept: rule.Age.String()}
}

func (a *Admin) rules() (rules []StoreRule) {
	for _, rule := range a.config.History().Policy().Retention.Rules() {
		rules = append(rules, storeRule(rule))
	}
	return rules
}

// WriteText writes the outcome for people.
func (o *RetentionOutcome) WriteText(w io.Writer) error {
	if len(o.Cuts) == 0 {
		return retentionTable(o.Retention).Write(w)
	}
	heading := "This would delete history:"
	if o.Applied {
		heading = "This history goes within minutes:"
	}
	table := render.NewTable(
		render.Column{Title: "LAYER"}, render.Column{Title: "WHAT"},
		render.Column{Title: "KEPT FOR", Right: true}, render.Column{Title: "NEW", Right: true}, render.Column{Title: "TOO OLD NOW"},
	)
	for _, cut := range o.Cuts {
		lost := "nothing yet"
		if !cut.From.IsZero() {
			lost = fmt.Sprintf("%s to %s", render.Time(cut.From), render.Time(cut.To))
		}
		table.Add(cut.Layer, cut.Name, cut.Was, cut.Kept, lost)
	}
	return errors.Join(writeLines(w, []string{heading}), render.Tables(w, table))
}
