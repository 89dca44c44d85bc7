package blobs

import (
	"errors"
	"net/url"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/svcmap/svcmap/internal/base/awskeys"
)

// provider returns the one source of keys that the operator named. Nothing is read until the first request.
func (b Bucket) provider(options url.Values) (credentials.Provider, error) {
	source := awskeys.Source{Place: options.Get("credentials"), Profile: options.Get("profile")}
	if err := source.Validate(); err != nil {
		return nil, err
	}
	if source.Place != "" {
		return source.Provider(options.Get("region"))
	}
	if b.AccessKey == "" || b.SecretKey == "" {
		return nil, errors.New("give an access key and a secret key, or add credentials=environment, profile or role to the URL")
	}
	return &credentials.Static{Value: credentials.Value{AccessKeyID: b.AccessKey, SecretAccessKey: b.SecretKey, SignerType: credentials.SignatureV4}}, nil
}
