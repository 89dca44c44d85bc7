package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// Remote is a target to scrape, or a stream to follow.
type Remote struct {
	url string
	// identity is the URL without its password, and shown also lacks the query, which may hold a secret too.
	identity, shown string
	// labels are given to the series that lack them.
	labels mapping.Labels
}

// ParseRemote reads an http or https URL. Labels may follow it, as #name=value&name=value.
func ParseRemote(text string) (Remote, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return Remote{}, errors.New("want a URL that starts with http:// or https://")
	}
	labels, err := url.ParseQuery(parsed.EscapedFragment())
	if err != nil {
		return Remote{}, errors.New("write the labels after the URL as #name=value&name=value")
	}
	parsed.Fragment = ""
	remote := Remote{url: parsed.String()}
	parsed.User = nil
	remote.identity = parsed.String()
	parsed.RawQuery = ""
	remote.shown = parsed.String()
	for name := range labels {
		if labels.Get(name) == "" {
			return Remote{}, fmt.Errorf("the label %q of %s has no value", name, remote.shown)
		}
		remote.labels = append(remote.labels, mapping.Label{Name: mapping.Normal(name), Value: labels.Get(name)})
	}
	return remote, nil
}

// get returns a successful response, whose body the caller must close. Its errors do not repeat the URL.
func (remote Remote) get(ctx context.Context, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, remote.url, nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("status %d", response.StatusCode), response.Body.Close())
	}
	return response, nil
}

// owns reports whether this member is the one of the cluster that reads the remote.
func (r *Receiver) owns(remote Remote) bool {
	return r.env.Member.Leads("samples", remote.identity)
}

// complaints logs a failure once, until there is a success or another failure.
type complaints struct {
	logger *slog.Logger
	last   string
}

func (c *complaints) note(ctx context.Context, message string, err error) {
	if err == nil {
		c.last = ""
	} else if ctx.Err() == nil && err.Error() != c.last {
		c.last = err.Error()
		c.logger.Warn(message, "error", err)
	}
}
