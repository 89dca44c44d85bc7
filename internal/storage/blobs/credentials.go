package blobs

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// provider returns the one source of keys that the operator named. Nothing is read until the first request.
func (b Bucket) provider(options url.Values) (credentials.Provider, error) {
	source := strings.ToLower(options.Get("credentials"))
	if options.Has("profile") && source != "profile" {
		return nil, errors.New("profile=NAME needs credentials=profile")
	}
	switch source {
	case "":
		if b.AccessKey == "" || b.SecretKey == "" {
			return nil, errors.New("give an access key and a secret key, or add credentials=environment, profile or role to the URL")
		}
		return &credentials.Static{Value: credentials.Value{AccessKeyID: b.AccessKey, SecretAccessKey: b.SecretKey, SignerType: credentials.SignatureV4}}, nil
	case "environment":
		return keysRequired{&credentials.EnvAWS{}, source}, nil
	case "profile":
		return keysRequired{&credentials.FileAWSCredentials{Profile: options.Get("profile")}, source}, nil
	case "role":
		return keysRequired{&credentials.IAM{Region: options.Get("region")}, source}, nil
	}
	return nil, fmt.Errorf("credentials=%q is not one of environment, profile, role", source)
}

// keysRequired fails where the library would go on without keys, and be refused with no word of the cause.
type keysRequired struct {
	credentials.Provider
	source string
}

func (k keysRequired) RetrieveWithCredContext(context *credentials.CredContext) (credentials.Value, error) {
	keys, err := k.Provider.RetrieveWithCredContext(context)
	if err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("it holds no keys")
	}
	if err != nil {
		return keys, fmt.Errorf("credentials=%s: %w", k.source, err)
	}
	return keys, nil
}
