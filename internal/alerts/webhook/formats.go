package webhook

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	// alertmanagerHold is how long Alertmanager keeps an alert firing unless it hears of it again.
	alertmanagerHold = 15 * time.Minute
	// Slack takes 3,000 characters in a block's text, and escaping makes five of one.
	slackBlock = 3000
	slackText  = slackBlock/5 - 1
)

type object = map[string]any

// Notification is the body of a generic webhook.
type Notification struct {
	// ID is the same in every attempt.
	ID    string           `json:"id"`
	Alert servicemap.Alert `json:"alert"`
	Link  string           `json:"link,omitempty"`
}

func (s *Sender) body(format string, alerts []*messages.Alert) any {
	switch format {
	case Slack:
		return s.forSlack(alerts)
	case Alertmanager:
		return s.forAlertmanager(alerts)
	}
	return Notification{ID: watch.DeliveryID(alerts[0]), Alert: watch.Show(alerts[0]), Link: s.link(alerts[0])}
}

// link leads to the page as it was when the alert fired.
func (s *Sender) link(alert *messages.Alert) string {
	if s.Page == "" {
		return ""
	}
	view := url.Values{"view": {"alerts"}}
	end := strconv.FormatInt(time.UnixMilli(alert.Started).Truncate(5*time.Minute).Add(5*time.Minute).Unix(), 10)
	if alert.Source != "" {
		view = url.Values{"focus": {alert.Source}, "source": {alert.Source}, "target": {alert.Target}, "to": {end}}
	} else if alert.Rule == watch.Incident {
		view = url.Values{"focus": {alert.Target}, "to": {end}}
	}
	return strings.TrimRight(s.Page, "/") + "/#" + view.Encode()
}

func (s *Sender) forAlertmanager(alerts []*messages.Alert) (list []object) {
	for _, alert := range alerts {
		shown := watch.Show(alert)
		if alert.Resolved == 0 {
			shown.Resolved = s.Now().Add(alertmanagerHold).UTC()
		}
		// Labels are an alert's identity there, so none may change while it fires.
		labels := map[string]string{
			"alertname": "svcmap_" + alert.Rule, "severity": alert.Severity, "source": alert.Source, "target": alert.Target,
			"feed": alert.Feed, "cause": shown.Cause, "owner": alert.Owner, "tier": alert.Tier,
		}
		maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
		annotations := object{"summary": alert.Summary, "id": alert.Id}
		if len(alert.Symptoms) > 0 {
			annotations["symptoms"] = strings.Join(alert.Symptoms, ", ")
		}
		posted := object{"labels": labels, "annotations": annotations, "startsAt": shown.Started, "endsAt": shown.Resolved}
		if link := s.link(alert); link != "" {
			posted["generatorURL"] = link
		}
		list = append(list, posted)
	}
	return list
}

// forSlack puts users' text only where Slack reads no markup, so a name can neither mention a channel nor make a link.
func (s *Sender) forSlack(alerts []*messages.Alert) object {
	var blocks []object
	for _, alert := range alerts {
		footer := fmt.Sprintf("`%s` · %s", alert.Rule, watch.DeliveryID(alert))
		if link := slackEscape(s.link(alert)); link != "" && len(footer)+len(link) < slackBlock-100 {
			footer += " · <" + link + "|Open in svcmap>"
		}
		blocks = append(blocks,
			object{"type": "section", "text": object{"type": "plain_text", "text": headline(alert), "emoji": false}},
			object{"type": "context", "elements": []object{{"type": "mrkdwn", "text": footer, "verbatim": true}}})
	}
	preview := headline(alerts[0])
	if len(alerts) > 1 {
		preview += fmt.Sprintf(" And %d more.", len(alerts)-1)
	}
	return object{"text": preview, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false, "blocks": blocks}
}

func headline(alert *messages.Alert) string {
	text := strings.ToUpper(alert.Severity) + ": " + alert.Summary
	if alert.Resolved > 0 {
		text = "RESOLVED: " + alert.Resolution + " It was: " + alert.Summary
	}
	if letters := []rune(text); len(letters) > slackText {
		text = string(letters[:slackText]) + "…"
	}
	return slackEscape(text)
}

func slackEscape(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}
