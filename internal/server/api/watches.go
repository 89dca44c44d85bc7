package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/actors"
	watcher "github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/alerts/webhook"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// The routes.
const (
	AlertsPath       = "/v1/alerts"
	TestReceiverPath = "/v1/alerts/test"
	SilencesPath     = "/v1/silences"
	MarkersPath      = "/v1/markers"
)

// maxBody is small because a refusal repeats the whole body for each unknown key in it.
const maxBody = 8 << 10

// Watches serves alerts, silences and markers.
type Watches struct {
	Env    *actors.Env
	Engine *query.Engine
	// MayRead reports whether a request with this Authorization header may see the map.
	MayRead   func(authorization string) bool
	Receivers []webhook.Receiver
	Sender    *webhook.Sender
	// Learn is as in watch.Settings. Off says that the rules are not applied.
	Learn time.Duration
	Off   bool
}

type body[T any] struct{ Body T }

// Register adds the routes.
func (r *Watches) Register(api huma.API) {
	operation := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, Tags: []string{"watches"}, MaxBodyBytes: maxBody}
	}
	huma.Register(api, operation("alerts", http.MethodGet, AlertsPath, "The alerts, the silences and the receivers"), r.alerts)
	huma.Register(api, operation("test-receiver", http.MethodPost, TestReceiverPath, "Send a receiver a test alert"), r.test)
	huma.Register(api, operation("add-silence", http.MethodPost, SilencesPath, "Add a maintenance window"), r.addSilence)
	huma.Register(api, operation("end-silence", http.MethodDelete, SilencesPath+"/{id}", "End a maintenance window"), r.endSilence)
	huma.Register(api, operation("markers", http.MethodGet, MarkersPath, "The deploys and other events of a range"), r.markers)
	huma.Register(api, operation("add-marker", http.MethodPost, MarkersPath, "Put a deploy or another event on the time line"), r.addMarker)
}

func (r *Watches) alerts(ctx context.Context, _ *struct{}) (*body[*servicemap.Alerts], error) {
	report, err := watcher.Ask[*messages.Watches](ctx, r.Env, &messages.GetWatches{})
	if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	now := r.Env.Now().UnixMilli()
	answer := &servicemap.Alerts{
		Alerts: []servicemap.Alert{}, Silences: []servicemap.Silence{}, Receivers: r.queues(report.Queues), Dropped: report.Head.Dropped, Notes: r.notes(report.Head),
	}
	if report.Head.Evaluated > 0 {
		answer.Evaluated = time.UnixMilli(report.Head.Evaluated).UTC()
	}
	for _, alert := range report.Alerts {
		shown := watch.Show(alert)
		shown.Silenced = alert.Resolved == 0 && watch.Silenced(alert, slices.Values(report.Silences), now)
		answer.Alerts = append(answer.Alerts, shown)
	}
	for _, silence := range report.Silences {
		if silence.To > now {
			answer.Silences = append(answer.Silences, watch.ShowSilence(silence))
		}
	}
	answer.Notes = append(answer.Notes, r.idleSilences(ctx, answer.Silences)...)
	return &body[*servicemap.Alerts]{answer}, nil
}

func (r *Watches) queues(queues []*messages.DeliveryQueue) []servicemap.Receiver {
	list := make([]servicemap.Receiver, len(r.Receivers))
	for i, receiver := range r.Receivers {
		list[i] = servicemap.Receiver{Name: receiver.Name, Format: receiver.Format}
		for _, queue := range queues {
			if queue.Receiver == receiver.Name {
				list[i].Waiting = int(queue.Waiting)
				list[i].Error = queue.Error
			}
		}
	}
	return list
}

func (r *Watches) notes(head *messages.WatchHead) []string {
	notes := slices.Sorted(slices.Values(head.Notes))
	left := r.Learn - time.Duration(head.Watched-1)*time.Millisecond
	if r.Off {
		notes = append(notes, "The watches are turned off; see --watch-every.")
	} else if left > 0 {
		notes = append(notes, fmt.Sprintf("The watches are learning what is normal: changes of dependencies are news after %.3g more hours of traffic.", left.Hours()))
	}
	if len(r.Receivers) == 0 {
		notes = append(notes, "No --receiver is configured, so alerts are sent nowhere.")
	} else if _, err := r.receiver(watch.DefaultReceiver); err != nil {
		notes = append(notes, `No --receiver is named "default", so alerts without a contact are sent nowhere.`)
	}
	return notes
}

func (r *Watches) receiver(name string) (webhook.Receiver, error) {
	names := make([]string, len(r.Receivers))
	for i, receiver := range r.Receivers {
		names[i] = receiver.Name
		if strings.EqualFold(receiver.Name, name) {
			return receiver, nil
		}
	}
	return webhook.Receiver{}, huma.Error404NotFound(fmt.Sprintf("no --receiver is named %q; the server has %q", name, names))
}

type testRequest struct {
	Receiver string `query:"receiver" required:"true" maxLength:"64"`
}

// test passes the queue by, so that the caller learns the outcome.
func (r *Watches) test(ctx context.Context, request *testRequest) (*struct{}, error) {
	to, err := r.receiver(request.Receiver)
	if err != nil {
		return nil, err
	}
	now := r.Env.Now().UnixMilli()
	alert := &messages.Alert{Id: fmt.Sprint("test", now), Rule: "test", Severity: watch.Info, Summary: "This is a test of svcmap's alerts.", Started: now}
	if outcome := r.Sender.Send(ctx, to, []*messages.Delivery{{Alert: alert}}); outcome.Error != "" {
		return nil, huma.Error502BadGateway(to.Name + " did not take the test: " + outcome.Error)
	}
	return nil, nil
}
