package kafka_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/server/pipeline"
)

const password = "open sesame"

// secureBroker wants a client certificate and a password. It holds one record.
func secureBroker(t *testing.T, mechanism string) (*broker, certs.Files) {
	files, err := certs.Write(t.TempDir())
	require.NoError(t, err)
	certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	require.NoError(t, err)
	authority, err := os.ReadFile(files.CA)
	require.NoError(t, err)
	pool := x509.NewCertPool()
	require.True(t, pool.AppendCertsFromPEM(authority))
	config := &tls.Config{
		Certificates: []tls.Certificate{certificate}, RootCAs: pool, ServerName: certs.MemberName,
		ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}
	b := startBroker(t, kfake.TLS(config), kfake.EnableSASL(), kfake.Superuser("PLAIN", "producer", "other"), kfake.Superuser(mechanism, "svcmap", password))
	b.producer = b.Client(kgo.DialTLSConfig(config), kgo.SASL(plain.Auth{User: "producer", Pass: "other"}.AsMechanism()))
	b.append(record(noon))
	return b, files
}

func tlsParameters(files certs.Files) string {
	return fmt.Sprintf("tls-ca=%s&tls-cert=%s&tls-key=%s&tls-server-name=%s", files.CA, files.Cert, files.Key, certs.MemberName)
}

func failing(s kafka.Status) bool { return s.LastError != "" }

func TestTLSAndEachSASLMechanism(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			s := newSite(t, pipeline.Config{})
			b, files := secureBroker(t, mechanism)
			file := writeFile(t, "password", "mistaken")
			m := s.join(b.url(tlsParameters(files) + "&user=svcmap&sasl=" + mechanism + "&password-file=" + file))
			refused := m.await(t, failing)
			assert.NotContains(t, refused.LastError, "mistaken")
			assert.Contains(t, refused.LastError, "SASL")
			assert.Zero(t, refused.Messages)

			require.NoError(t, os.WriteFile(file, []byte("\ufeff"+password+"\r\n"), 0o600))
			m.await(t, having(1))
			assert.Equal(t, 1, s.counted())
		})
	}
}

func TestABrokerOfAnotherAuthorityIsRefused(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b, files := secureBroker(t, "PLAIN")
	other, err := certs.Write(t.TempDir())
	require.NoError(t, err)
	files.CA = other.CA
	assert.Contains(t, s.join(b.url(tlsParameters(files))).await(t, failing).LastError, "unknown authority")
}
