package blobs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Bucket describes an S3 bucket. The environment, files and metadata services are consulted only if its URL says so.
type Bucket struct {
	// URL is s3://BUCKET[/PREFIX][?region=R][&endpoint=URL][&credentials=environment|profile|role][&profile=NAME].
	URL                  string
	AccessKey, SecretKey string
}

// S3 is a Store in a bucket.
type S3 struct {
	client         *minio.Client
	bucket, prefix string
}

// NewS3 checks the description, and connects to nothing yet.
func NewS3(bucket Bucket) (*S3, error) {
	parsed, err := url.Parse(bucket.URL)
	if err != nil || parsed.Scheme != "s3" || parsed.Host == "" || parsed.User != nil {
		return nil, errors.New("the URL must be s3://BUCKET[/PREFIX][?region=R][&endpoint=URL]")
	}
	options, err := optionsOf(parsed)
	if err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(cmp.Or(options.Get("endpoint"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("the endpoint must start with http:// or https://")
	}
	provider, err := bucket.provider(options)
	if err != nil {
		return nil, err
	}
	s := &S3{bucket: parsed.Host, prefix: strings.TrimPrefix(strings.Trim(parsed.Path, "/")+"/", "/")}
	s.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.New(provider), Secure: endpoint.Scheme == "https", Region: options.Get("region"),
	})
	return s, err
}

// optionsOf passes over nothing: without its endpoint, a private bucket would be looked for at Amazon.
func optionsOf(bucket *url.URL) (url.Values, error) {
	options, err := url.ParseQuery(bucket.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("write the options as ?name=value&name=value: %w", err)
	}
	for name, values := range options {
		if !slices.Contains([]string{"region", "endpoint", "credentials", "profile"}, name) {
			return nil, fmt.Errorf("%q is not one of region, endpoint, credentials, profile", name)
		}
		if len(values) > 1 || values[0] == "" {
			return nil, fmt.Errorf("give %s one value, or leave it out", name)
		}
	}
	return options, nil
}

// Put implements Store.
func (s *S3) Put(ctx context.Context, name string, content []byte) error {
	_, err := s.client.PutObject(ctx, s.bucket, s.prefix+name, bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	return err
}

// Get implements Store.
func (s *S3) Get(ctx context.Context, name string) ([]byte, error) {
	object, err := s.client.GetObject(ctx, s.bucket, s.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	content, err := io.ReadAll(object)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return content, err
}

// List implements Store.
func (s *S3) List(ctx context.Context, from, to string) ([]string, error) {
	return Names(s.Entries(ctx, from, to))
}

// Entries implements Store.
func (s *S3) Entries(ctx context.Context, from, to string) (entries []Entry, err error) {
	// Only a prefix means the same everywhere: SeaweedFS passes over all of a folder that a listing starts after.
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	for object, err := range s.Objects(ctx, s.prefix+from[:shared], true) {
		if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(object.Key, s.prefix); from <= name && name < to {
			entries = append(entries, Entry{Name: name, Size: object.Size})
		}
	}
	return sorted(entries), nil
}

// Delete implements Store.
func (s *S3) Delete(ctx context.Context, name string) error {
	return s.client.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{})
}
