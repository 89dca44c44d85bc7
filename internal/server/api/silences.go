package api

import (
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"google.golang.org/protobuf/proto"

	watcher "github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const longestSilence = 366 * 24 * time.Hour

// NewSilence is the request for a maintenance window.
type NewSilence struct {
	Service string `json:"service,omitempty" maxLength:"255" doc:"Either end of an edge, or a source. The default is all."`
	Rule    string `json:"rule,omitempty" maxLength:"64" doc:"The default is all."`
	From    string `json:"from,omitempty" maxLength:"64" doc:"RFC 3339, Unix seconds, or from now such as +2h. The default is now."`
	To      string `json:"to" minLength:"1" maxLength:"64" doc:"RFC 3339, Unix seconds, or from the start such as +2h."`
	Comment string `json:"comment,omitempty" maxLength:"500"`

	AllowUnknown bool `json:"allow_unknown,omitempty" doc:"Take a service that does not exist yet."`
}

func (n *NewSilence) parse(now time.Time) (*messages.Silence, error) {
	from, err := parseInstant("from", n.From, now)
	if err != nil {
		return nil, err
	}
	to, err := parseInstant("to", n.To, from)
	switch {
	case err != nil:
		return nil, err
	case !to.After(from) || !to.After(now):
		return nil, huma.Error400BadRequest("the silence must end after its start, and in the future")
	case to.Sub(now) > longestSilence:
		return nil, huma.Error400BadRequest("the silence must end within a year")
	}
	silence := &messages.Silence{Service: strings.TrimSpace(n.Service), From: from.UnixMilli(), To: to.UnixMilli(), Comment: n.Comment}
	if n.Rule != "" {
		if silence.Rule, err = watch.ParseRule(n.Rule); err != nil {
			return nil, huma.Error400BadRequest(err.Error())
		}
	}
	silence.Id = watch.SilenceID(silence)
	return silence, nil
}

func (r *Watches) addSilence(ctx context.Context, request *body[NewSilence]) (*body[servicemap.Silence], error) {
	silence, err := request.Body.parse(r.Env.Now())
	if err != nil {
		return nil, err
	}
	if !request.Body.AllowUnknown {
		if err := r.requireKnown(ctx, silence.Service); err != nil {
			return nil, err
		}
	}
	return &body[servicemap.Silence]{watch.ShowSilence(silence)}, r.change(ctx, silence, huma.Error409Conflict)
}

type silenceID struct {
	ID string `path:"id" pattern:"^[0-9a-f]{1,64}$"`
}

func (r *Watches) endSilence(ctx context.Context, request *silenceID) (*struct{}, error) {
	return nil, r.change(ctx, &messages.EndSilence{Id: request.ID}, huma.Error404NotFound)
}

func (r *Watches) change(ctx context.Context, message proto.Message, refuse func(string, ...error) huma.StatusError) error {
	refusal, err := watcher.Ask[*messages.WatchRefusal](ctx, r.Env, message)
	if err != nil {
		return huma.Error503ServiceUnavailable(err.Error())
	}
	if refusal.Reason != "" {
		return refuse(refusal.Reason)
	}
	return nil
}
