package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TLS says how to secure connections to brokers.
type TLS struct {
	Enabled bool
	// CA, Cert and Key are PEM files. Without CA, the system's authorities are trusted.
	CA, Cert, Key string
	// ServerName is the name in the brokers' certificates, where that is not their address.
	ServerName string
}

// SASL says how to log in to brokers.
type SASL struct {
	// Mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, or empty for none.
	Mechanism string
	User      string
	// The password is in one of a file and an environment variable.
	PasswordFile, PasswordEnv string
}

// The SASL mechanisms.
const (
	plainText = "PLAIN"
	scram256  = "SCRAM-SHA-256"
	scram512  = "SCRAM-SHA-512"
)

// Connection returns the options that every client of the topic has. Secrets are read here, so that a mistake shows at
// the start, and again for each connection, so that they can be rotated.
func (t Topic) Connection() ([]kgo.Opt, error) {
	options := []kgo.Opt{kgo.SeedBrokers(t.Brokers...), kgo.ClientID("svcmap"), kgo.DisableClientMetrics()}
	if t.TLS.Enabled {
		config, err := t.TLS.config()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if t.SASL.Mechanism != "" {
		if _, err := t.SASL.password(); err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(t.SASL.mechanism()))
	}
	return options, nil
}

func (t TLS) validate() error {
	return expect((t.Cert == "") == (t.Key == ""), "both tls-cert and tls-key, or neither")
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CA != "" {
		pem, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls-ca: %s holds no PEM certificate", t.CA)
		}
	}
	if t.Cert == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("tls-cert and tls-key: %w", err)
		}
		return &certificate, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

func (s SASL) validate() error {
	switch {
	case s == SASL{}:
		return nil
	case s.Mechanism != plainText && s.Mechanism != scram256 && s.Mechanism != scram512:
		return errors.New("sasl must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case s.User == "" || (s.PasswordFile == "") == (s.PasswordEnv == ""):
		return errors.New("sasl needs user, and one of password-file and password-env")
	}
	return nil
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

func (s SASL) mechanism() sasl.Mechanism {
	challenged := func(context.Context) (scram.Auth, error) {
		password, err := s.password()
		return scram.Auth{User: s.User, Pass: password}, err
	}
	switch s.Mechanism {
	case scram256:
		return scram.Sha256(challenged)
	case scram512:
		return scram.Sha512(challenged)
	}
	return plain.Plain(func(context.Context) (plain.Auth, error) {
		password, err := s.password()
		return plain.Auth{User: s.User, Pass: password}, err
	})
}
