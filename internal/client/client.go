// Package client calls a svcmap server.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/goccy/go-json"
)

// maxAnswer is far above the largest page that a server sends.
const maxAnswer = 1 << 30

// Client is safe for concurrent use.
type Client struct {
	server, token string
	http          *http.Client
}

// New returns a client for a server's URL. The token may be empty. With caFile, only its authorities are trusted.
func New(server, token, caFile string) (*Client, error) {
	if !strings.Contains(server, "://") {
		scheme := "http://"
		if caFile != "" {
			scheme = "https://"
		}
		server = scheme + server
	}
	base, err := url.Parse(server)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the server must be a URL such as http://127.0.0.1:7070")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	if caFile != "" {
		if transport.TLSClientConfig, err = trusting(caFile); err != nil {
			return nil, err
		}
	}
	// A redirect would turn a POST into a GET, whose success would pass for an acknowledgement.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		server: strings.TrimRight(base.String(), "/"), token: strings.TrimSpace(token),
		http: &http.Client{Transport: transport, CheckRedirect: stay},
	}, nil
}

func trusting(caFile string) (*tls.Config, error) {
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}

// Do sends one request, to a path that is already escaped, and decodes the JSON answer into into, unless that is nil.
// A status other than 2xx gives an *Error.
func (c *Client) Do(ctx context.Context, method, path string, query url.Values, header http.Header, body io.Reader, into any) error {
	answer, err := c.Open(ctx, method, path, query, header, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	return decode(answer, into)
}

// Open is Do for an answer of any size and kind, which the caller reads and closes.
func (c *Client) Open(ctx context.Context, method, path string, query url.Values, header http.Header, body io.Reader) (io.ReadCloser, error) {
	target := c.server + path
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, errorOf(response)
	}
	return response.Body, nil
}

func decode(body io.Reader, into any) error {
	if into == nil {
		_, err := io.Copy(io.Discard, body)
		return err
	}
	var answer bytes.Buffer
	if _, err := answer.ReadFrom(io.LimitReader(body, maxAnswer)); err != nil {
		return fmt.Errorf("reading the answer: %w", err)
	}
	if err := json.Unmarshal(answer.Bytes(), into); err != nil {
		return fmt.Errorf("the answer is not one of svcmap's: %w", err)
	}
	return nil
}
