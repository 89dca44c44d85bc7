package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/messages"
)

const (
	timeout      = 10 * time.Second
	longestPause = time.Hour
)

// errorCode is how Slack explains a refusal. Any other answer is not repeated, since it may quote the URL.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,5}$`)

// Sender is safe for concurrent use.
type Sender struct {
	// Page is the URL at which people reach the server. Without it, messages have no link.
	Page string
	Now  func() time.Time
}

// Send makes one request, and says what came of it. Only a status of 2xx acknowledges the deliveries.
func (s *Sender) Send(ctx context.Context, to Receiver, deliveries []*messages.Delivery) *messages.DeliveryOutcome {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	outcome := &messages.DeliveryOutcome{List: deliveries}
	response, err := s.post(ctx, to, deliveries)
	if err != nil {
		if withURL := (*url.Error)(nil); errors.As(err, &withURL) {
			err = withURL.Err
		}
		outcome.Error = fmt.Sprintf("%.300v", err)
		return outcome
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status decides
	if response.StatusCode/100 == 2 {
		return outcome
	}
	outcome.Error = fmt.Sprintf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if errorCode.Match(answer) {
		outcome.Error += fmt.Sprintf(": %.60s", answer)
	}
	outcome.BadContent = slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, response.StatusCode)
	outcome.NotBefore = s.Now().Add(s.retryAfter(response.Header.Get("Retry-After"))).UnixMilli()
	return outcome
}

func (s *Sender) post(ctx context.Context, to Receiver, deliveries []*messages.Delivery) (*http.Response, error) {
	alerts := make([]*messages.Alert, len(deliveries))
	for i, delivery := range deliveries {
		alerts[i] = delivery.Alert
	}
	body, err := json.Marshal(s.body(to.Format, alerts))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"svcmap"}}
	if to.Format == Generic {
		request.Header.Set("Idempotency-Key", watch.DeliveryID(alerts[0]))
	}
	// A redirect would lead to a URL that the operator has not chosen, and turn the POST into a GET.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

func (s *Sender) retryAfter(header string) time.Duration {
	seconds, _ := strconv.ParseUint(header, 10, 31)
	pause := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(header); err == nil {
		pause = at.Sub(s.Now())
	}
	return min(max(pause, 0), longestPause)
}
