// Package awskeys finds AWS credentials in the one place that the operator named.
package awskeys

import (
	"errors"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Source is the parameters credentials and profile of a URL.
type Source struct {
	Place, Profile string
}

// Validate accepts a source with no place too.
func (s Source) Validate() error {
	if s.Profile != "" && !strings.EqualFold(s.Place, "profile") {
		return errors.New("profile=NAME needs credentials=profile")
	}
	if s.Place == "" {
		return nil
	}
	_, err := s.Provider("")
	return err
}

// Provider reads nothing until it is asked for keys. The region, if any, is that of the token service.
func (s Source) Provider(region string) (credentials.Provider, error) {
	place := strings.ToLower(s.Place)
	switch place {
	case "environment":
		return keysRequired{&credentials.EnvAWS{}, place}, nil
	case "profile":
		return keysRequired{&credentials.FileAWSCredentials{Profile: s.Profile}, place}, nil
	case "role":
		return keysRequired{&credentials.IAM{Region: region}, place}, nil
	}
	return nil, fmt.Errorf("credentials=%q is not one of environment, profile, role", place)
}

// keysRequired fails where the library would go on without keys, and be refused with no word of the cause.
type keysRequired struct {
	credentials.Provider
	place string
}

func (k keysRequired) RetrieveWithCredContext(context *credentials.CredContext) (credentials.Value, error) {
	keys, err := k.Provider.RetrieveWithCredContext(context)
	if err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("it holds no keys")
	}
	if err != nil {
		return keys, fmt.Errorf("credentials=%s: %w", k.place, err)
	}
	return keys, nil
}
