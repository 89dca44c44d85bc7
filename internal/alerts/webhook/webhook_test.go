package webhook_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/alerts/webhook"
	"github.com/svcmap/svcmap/messages"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type received struct {
	*messages.DeliveryOutcome
	request *http.Request
	body    []byte
}

func send(t *testing.T, format string, answer http.HandlerFunc, alerts ...*messages.Alert) (got received) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got.request = r
		got.body, _ = io.ReadAll(r.Body)
		if answer != nil {
			answer(w, r)
		}
	}))
	receivers, err := webhook.ParseReceivers([]string{"team=" + format + ":" + server.URL + "/secret"})
	require.NoError(t, err)
	var deliveries []*messages.Delivery
	for _, alert := range alerts {
		deliveries = append(deliveries, &messages.Delivery{Alert: alert})
	}
	sender := &webhook.Sender{Page: "https://map.example/", Now: func() time.Time { return now }}
	outcome := sender.Send(t.Context(), receivers[0], deliveries)
	server.Close()
	got.DeliveryOutcome = outcome
	return got
}

func alertOn(source string) *messages.Alert {
	return &messages.Alert{Id: "a1", Rule: "error_rate", Severity: "warning", Source: source, Target: "db", Summary: source + " fails.", Started: now.UnixMilli()}
}

func TestGeneric(t *testing.T) {
	got := send(t, "generic", nil, alertOn("web"))
	assert.Empty(t, got.Error)
	assert.Equal(t, "a1-firing", got.request.Header.Get("Idempotency-Key"))
	assert.JSONEq(t, `{"id":"a1-firing","link":"https://map.example/#focus=web&source=web&target=db&to=1893456300","alert":{"id":"a1","status":"firing",
		"rule":"error_rate","severity":"warning","summary":"web fails.","source":"web","target":"db","started":"2030-01-01T00:00:00Z"}}`, string(got.body))
}

func TestAlertmanagerLearnsOfTheEndFromEndsAt(t *testing.T) {
	resolved := alertOn("web")
	resolved.Resolved = now.Add(time.Second).UnixMilli()
	got := send(t, "alertmanager", nil, alertOn("web"), resolved)
	assert.Equal(t, "/secret/api/v2/alerts", got.request.URL.Path)
	var posted []struct {
		Labels map[string]string
		EndsAt time.Time
	}
	require.NoError(t, json.Unmarshal(got.body, &posted))
	assert.Equal(t, map[string]string{"alertname": "svcmap_error_rate", "severity": "warning", "source": "web", "target": "db"}, posted[0].Labels)
	assert.Equal(t, posted[0].Labels, posted[1].Labels)
	assert.Equal(t, []time.Time{now.Add(15 * time.Minute), now.Add(time.Second)}, []time.Time{posted[0].EndsAt, posted[1].EndsAt})
}

func TestSlackGetsTextWithinItsLimits(t *testing.T) {
	full := webhook.Receiver{Format: webhook.Slack}.Intake().Batch
	for _, name := range []string{"<!channel> <https://evil.example|*click*>", strings.Repeat("&", 4000)} {
		type text struct{ Type, Text string }
		var message struct {
			Text   string
			Blocks []struct {
				Text     *text
				Elements []text
			}
		}
		require.NoError(t, json.Unmarshal(send(t, "slack", nil, slices.Repeat([]*messages.Alert{alertOn(name)}, full)...).body, &message))
		assert.NotContains(t, message.Text, "<")
		assert.LessOrEqual(t, len(message.Blocks), 50)
		section := message.Blocks[0].Text
		footer := message.Blocks[1].Elements[0]
		assert.Equal(t, "plain_text", section.Type)
		assert.NotContains(t, section.Text, "<")
		assert.Regexp(t, "^`error_rate` · a1-firing( · <https://map.example/[^<>|*]+\\|Open in svcmap>)?$", footer.Text)
		assert.LessOrEqual(t, max(utf8.RuneCountInString(section.Text), len(footer.Text)), 3000)
	}
}

func TestRefusals(t *testing.T) {
	got := send(t, "slack", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, "rate_limited")
	}, alertOn("web"))
	assert.Equal(t, "it answered 429 Too Many Requests: rate_limited", got.Error)
	assert.Equal(t, now.Add(30*time.Second).UnixMilli(), got.NotBefore)

	got = send(t, "generic", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/secret/too", http.StatusFound) }, alertOn("web"))
	assert.Equal(t, "it answered 302 Found", got.Error)
	assert.Equal(t, "/secret", got.request.URL.Path)

	got = send(t, "generic", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, alertOn("web"))
	assert.NotEmpty(t, got.Error)
	assert.NotContains(t, got.Error, "secret")
}

func TestSpellingsOfAReceiver(t *testing.T) {
	for setting, want := range map[string]string{
		"Ops = https://example.com/hook?key=a=b":        "ops generic",
		"ops=https://hooks.slack.com/services/T/B/x":    "ops slack",
		" ops=Slack: HTTPS://chat.example.com/x":        "ops slack",
		"ops=http://alerts.example:9093/api/v2/alerts":  "ops alertmanager",
		"ops=alertmanager:http://alerts.example:9093/ ": "ops alertmanager",
	} {
		receivers, err := webhook.ParseReceivers([]string{setting})
		require.NoError(t, err, setting)
		assert.Equal(t, want, receivers[0].Name+" "+receivers[0].Format)
	}
	for _, setting := range []string{"https://example.com/secret?a=http://b", "ops=teams:https://example.com/secret", "ops=file:///secret", "ops=http://:1/secret", "A=http://b/secret"} {
		_, err := webhook.ParseReceivers([]string{"a=http://example.com", setting})
		require.ErrorContains(t, err, "--receiver number 2", setting)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func FuzzParseReceivers(f *testing.F) {
	f.Add("ops=alertmanager:http://user:word@[::1]:9093/a")
	f.Fuzz(func(t *testing.T, setting string) {
		if receivers, err := webhook.ParseReceivers([]string{setting}); err == nil {
			require.Contains(t, []string{webhook.Generic, webhook.Slack, webhook.Alertmanager}, receivers[0].Format)
		}
	})
}
