package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
)

// TLS says how to secure connections to brokers.
type TLS struct {
	Enabled bool
	// CA, Cert and Key are PEM files. Without CA, the system's authorities are trusted.
	CA, Cert, Key string
	// ServerName is the name in the brokers' certificates, where that is not their address.
	ServerName string
}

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
		mechanism, err := t.SASL.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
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
