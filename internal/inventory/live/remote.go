package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/svcmap/svcmap/internal/inventory"
)

const maxRedirects = 5

// remote fetches the properties of all services in one request.
type remote struct {
	url      *url.URL
	token    string
	maxBytes int64
	client   *http.Client
	publish  func(map[string]properties)
	// etag is that of the last good answer.
	etag string
}

func newRemote(config Config, publish func(map[string]properties)) (*remote, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("enrichment: the URL must look like https://HOST/PATH") // it may hold a secret, so is not shown
	}
	return &remote{
		url: address, token: strings.TrimSpace(config.Token), publish: publish,
		maxBytes: min(cmp.Or(config.MaxBytes, DefaultMaxBytes), inventory.MaxFileSize),
		client:   &http.Client{Timeout: cmp.Or(config.Timeout, DefaultTimeout), CheckRedirect: sameOrigin},
	}, nil
}

// sameOrigin keeps requests, and so the token, on the server that the operator named.
func sameOrigin(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return fmt.Errorf("refused a redirect to another origin, %s://%s", next.URL.Scheme, next.URL.Host)
	}
	if len(earlier) > maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}

func (r *remote) location() string {
	return (&url.URL{Scheme: r.url.Scheme, Host: r.url.Host, Path: r.url.Path}).String()
}

func (r *remote) poll(ctx context.Context) error {
	response, err := r.get(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotModified && r.etag != "" {
		return nil
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, r.maxBytes+1))
	if err != nil {
		return fmt.Errorf("reading the answer: %w", err)
	}
	if int64(len(body)) > r.maxBytes {
		return fmt.Errorf("the answer is larger than %d bytes", r.maxBytes)
	}
	document, err := inventory.Parse(r.location(), body)
	if err != nil {
		return err
	}
	r.etag = response.Header.Get("ETag")
	r.publish(document.Properties())
	return nil
}

func (r *remote) get(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, application/yaml, text/csv, */*;q=0.1")
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	if r.etag != "" {
		request.Header.Set("If-None-Match", r.etag)
	}
	response, err := r.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the wrapper repeats the URL, with any secret in its query
	}
	return response, err
}
