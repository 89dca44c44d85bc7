package certs_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster/certs"
)

func TestWriteReusesTheAuthority(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	files, err := certs.Write(dir)
	require.NoError(t, err)
	firstCA, err := os.ReadFile(files.CA)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(firstCA))

	files, err = certs.Write(dir)
	require.NoError(t, err)
	member, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	require.NoError(t, err)
	_, err = member.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: certs.MemberName})
	require.NoError(t, err)
	key, err := os.Stat(files.Key)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, key.Mode().Perm())
}

func TestWriteNeverReplacesAnAuthorityWhoseKeyIsElsewhere(t *testing.T) {
	dir := t.TempDir()
	_, err := certs.Write(dir)
	require.NoError(t, err)
	require.NoError(t, os.Remove(filepath.Join(dir, "ca-key.pem")))
	_, err = certs.Write(dir)
	require.ErrorContains(t, err, "ca-key.pem")
}
