package api

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/markers"
)

// clockSkew is how far ahead of the server a marker may be.
const clockSkew = time.Hour

// NewMarker is the request for a marker.
type NewMarker struct {
	Text    string `json:"text" maxLength:"300" doc:"What happened, such as the version that was deployed."`
	Service string `json:"service,omitempty" maxLength:"255" doc:"The default is all."`
	Time    string `json:"time,omitempty" maxLength:"64" doc:"RFC 3339, Unix seconds, or a time ago such as -10m. The default is now. With a fixed time, a repeat adds nothing."`
	URL     string `json:"url,omitempty" maxLength:"2048" doc:"A link for people. The server never calls it."`

	AllowUnknown bool `json:"allow_unknown,omitempty" doc:"Give no warning if the service does not exist yet."`
}

// AddedMarker is the answer to a NewMarker.
type AddedMarker struct {
	servicemap.Marker
	Warnings []string `json:"warnings,omitempty"`
}

// ListedMarkers is the answer to a request for markers.
type ListedMarkers struct {
	servicemap.Markers
	Warnings []string `json:"warnings,omitempty"`
}

type addMarkerRequest struct {
	Authorization string `header:"Authorization" hidden:"true"`
	Body          NewMarker
}

// addMarker keeps a marker for an unknown service, because a service's first deploy comes before its first traffic.
func (r *Watches) addMarker(ctx context.Context, request *addMarkerRequest) (*body[AddedMarker], error) {
	n := &request.Body
	now := r.Env.Now()
	at, err := parseInstant("time", n.Time, now)
	marker := servicemap.Marker{Time: at, Service: strings.TrimSpace(n.Service), Text: strings.TrimSpace(n.Text), URL: strings.TrimSpace(n.URL)}
	switch {
	case err != nil:
		return nil, err
	case marker.Text == "":
		return nil, huma.Error400BadRequest("the text is empty")
	case at.Sub(now) > clockSkew || now.Sub(at) > markers.Kept:
		return nil, huma.Error400BadRequest("the time must lie in the last 13 months, and is " + at.Format(time.RFC3339))
	case marker.URL != "" && !IsWebURL(marker.URL):
		return nil, huma.Error400BadRequest("the url must start with http:// or https://")
	}
	if err := markers.Add(ctx, r.Env.Store, marker, r.Env.History.Trusted()); errors.Is(err, markers.ErrDayFull) {
		return nil, huma.Error409Conflict(err.Error())
	} else if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	added := AddedMarker{Marker: marker}
	if !n.AllowUnknown {
		added.Warnings = r.warnOfUnknown(ctx, marker.Service, r.MayRead(request.Authorization))
	}
	return &body[AddedMarker]{added}, nil
}

// IsWebURL reports whether a link leads to a web page.
func IsWebURL(text string) bool {
	link, err := url.Parse(text)
	return err == nil && link.Host != "" && (link.Scheme == "http" || link.Scheme == "https")
}

type markersRequest struct {
	From    string `query:"from" default:"-7d" doc:"RFC 3339, Unix seconds, or a time ago such as -6h."`
	To      string `query:"to" default:"+1h"`
	Service string `query:"service" doc:"Only this service's markers, and those of no service."`
	Limit   int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

func (r *Watches) markers(ctx context.Context, request *markersRequest) (*body[ListedMarkers], error) {
	from, err := parseInstant("from", request.From, r.Env.Now())
	if err != nil {
		return nil, err
	}
	to, err := parseInstant("to", request.To, r.Env.Now())
	if err != nil {
		return nil, err
	}
	if from.After(to) {
		return nil, huma.Error400BadRequest("from (" + from.Format(time.RFC3339) + ") is after to")
	}
	service := strings.TrimSpace(request.Service)
	list, err := markers.List(ctx, r.Env.Store, from, to, service, request.Limit)
	if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	warnings := r.warnOfUnknown(ctx, service, true)
	deploys, err := r.Engine.Deploys(ctx, from, to, service)
	if err != nil {
		warnings = append(warnings, "The deploys that telemetry shows are missing: "+err.Error())
	}
	list.Markers = append(list.Markers, deploys...)
	slices.SortStableFunc(list.Markers, func(a, b servicemap.Marker) int { return b.Time.Compare(a.Time) })
	list.More = list.More || len(list.Markers) > request.Limit
	list.Markers = list.Markers[:min(len(list.Markers), request.Limit)]
	return &body[ListedMarkers]{ListedMarkers{*list, warnings}}, nil
}
