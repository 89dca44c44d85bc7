// Package webhook sends alerts to the receivers that the operator has configured.
package webhook

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/alerts/watch"
)

// The formats.
const (
	Generic      = "generic"
	Slack        = "slack"
	Alertmanager = "alertmanager"
)

const alertmanagerPath = "/api/v2/alerts"

// Receiver is where alerts can go.
type Receiver struct {
	Name, Format string
	// url may hold a secret, so no error or answer shows it.
	url string
}

// ParseReceivers reads settings of the form NAME=[FORMAT:]URL.
func ParseReceivers(settings []string) (receivers []Receiver, err error) {
	for i, setting := range settings {
		r, err := parseReceiver(setting)
		if err == nil && slices.ContainsFunc(receivers, func(other Receiver) bool { return other.Name == r.Name }) {
			err = fmt.Errorf("the name %q is taken", r.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("--receiver number %d: %w", i+1, err)
		}
		receivers = append(receivers, r)
	}
	return receivers, nil
}

var receiverSetting = regexp.MustCompile(`(?i)^([\pL\pN][\pL\pN_.-]{0,63})\s*=\s*(?:([a-z]+):\s*)?(https?://\S+)$`)

func parseReceiver(setting string) (Receiver, error) {
	parts := receiverSetting.FindStringSubmatch(strings.TrimSpace(setting))
	if parts == nil {
		return Receiver{}, errors.New("want NAME=URL or NAME=FORMAT:URL, with a name of letters, digits, dots and dashes, and an http or https URL")
	}
	target, err := url.Parse(parts[3])
	if err != nil || target.Hostname() == "" {
		return Receiver{}, errors.New("its URL is malformed")
	}
	r := Receiver{Name: strings.ToLower(parts[1]), Format: strings.ToLower(parts[2])}
	atAlerts := strings.HasSuffix(target.Path, alertmanagerPath)
	switch {
	case r.Format == "" && strings.EqualFold(target.Hostname(), "hooks.slack.com"):
		r.Format = Slack
	case r.Format == "" && atAlerts:
		r.Format = Alertmanager
	case r.Format == "":
		r.Format = Generic
	case r.Format == Alertmanager && !atAlerts:
		target = target.JoinPath(alertmanagerPath)
	case !slices.Contains([]string{Generic, Slack, Alertmanager}, r.Format):
		return r, fmt.Errorf("the format %q is not one of %s, %s, %s", r.Format, Generic, Slack, Alertmanager)
	}
	r.url = target.String()
	return r, nil
}

// Intake is how the receiver takes its deliveries.
func (r Receiver) Intake() watch.Intake {
	switch r.Format {
	case Slack:
		return watch.Intake{Batch: 20, ForPeople: true} // a message may have 50 blocks, and an alert takes two
	case Alertmanager:
		return watch.Intake{Batch: 64, Repeat: 50 * time.Second} // it keeps alerts only in memory
	}
	return watch.Intake{Batch: 1}
}

// Pause is the least time between two requests.
func (r Receiver) Pause() time.Duration {
	if r.Format == Slack {
		return time.Second
	}
	return 0
}
