package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/svcmap/svcmap/internal/base/awskeys"
)

// SASL says how to log in to brokers.
type SASL struct {
	// Mechanism is one of those below, or empty for none.
	Mechanism string
	User      string
	// The password is in one of a file and an environment variable.
	PasswordFile, PasswordEnv string
	OAuth                     OAuth
	Keys                      awskeys.Source
}

// The SASL mechanisms.
const (
	plainText = "PLAIN"
	scram256  = "SCRAM-SHA-256"
	scram512  = "SCRAM-SHA-512"
	bearer    = "OAUTHBEARER"
	mskIAM    = "AWS_MSK_IAM"
)

// issuers asks for tokens and keys. It follows no redirect, which could take a secret to another host.
var issuers = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s SASL) validate() error {
	onePassword := (s.PasswordFile == "") != (s.PasswordEnv == "")
	switch {
	case s == SASL{}:
		return nil
	case s.Mechanism != bearer && s.OAuth != OAuth{}:
		return errors.New("token-url, scope and extensions need sasl=OAUTHBEARER")
	case s.Mechanism != mskIAM && s.Keys != awskeys.Source{}:
		return errors.New("credentials and profile need sasl=AWS_MSK_IAM")
	}
	switch s.Mechanism {
	case plainText, scram256, scram512:
		return expect(s.User != "" && onePassword, "user, and one of password-file and password-env")
	case bearer:
		return errors.Join(expect(onePassword, "one of password-file and password-env"), s.OAuth.validate(s.User))
	case mskIAM:
		onlyKeys := s.Keys.Place != "" && s == SASL{Mechanism: mskIAM, Keys: s.Keys}
		return errors.Join(expect(onlyKeys, "credentials=environment, profile or role, and no user or password"), s.Keys.Validate())
	}
	return errors.New("sasl must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM")
}

// replayable reports whether one who overhears the login could use it.
func (s SASL) replayable() bool {
	return s.Mechanism == plainText || s.Mechanism == bearer || s.Mechanism == mskIAM
}

// password names neither the file nor the variable in its errors, in case the password was written in their place.
func (s SASL) password() (string, error) {
	password := os.Getenv(s.PasswordEnv)
	from := "the variable that password-env names"
	if s.PasswordFile != "" {
		content, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			return "", fmt.Errorf("password-file: %w", errors.Unwrap(err))
		}
		content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // it replaces what it cannot decode
		password = strings.TrimRight(string(content), "\r\n")
		from = "password-file"
	}
	if password == "" {
		return "", errors.New(from + " is empty")
	}
	return password, nil
}

func (s SASL) mechanism() (sasl.Mechanism, error) {
	if s.Mechanism == mskIAM {
		return signedWith(s.Keys)
	}
	if _, err := s.password(); err != nil {
		return nil, err
	}
	challenged := func(context.Context) (scram.Auth, error) {
		password, err := s.password()
		return scram.Auth{User: s.User, Pass: password}, err
	}
	switch s.Mechanism {
	case scram256:
		return scram.Sha256(challenged), nil
	case scram512:
		return scram.Sha512(challenged), nil
	case bearer:
		return s.OAuth.mechanism(s.User, s.password), nil
	}
	return plain.Plain(func(context.Context) (plain.Auth, error) {
		password, err := s.password()
		return plain.Auth{User: s.User, Pass: password}, err
	}), nil
}

// signedWith logs in to MSK. The library takes the region from the broker's name, or else from AWS_REGION.
func signedWith(source awskeys.Source) (sasl.Mechanism, error) {
	provider, err := source.Provider("")
	if err != nil {
		return nil, err
	}
	cache := credentials.New(provider)
	return aws.ManagedStreamingIAM(func(context.Context) (aws.Auth, error) {
		keys, err := cache.GetWithContext(&credentials.CredContext{Client: issuers})
		return aws.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "svcmap"}, err
	}), nil
}
