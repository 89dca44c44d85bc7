// Package certs makes the certificates with which members of a cluster authenticate each other.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MemberName is the DNS name that every member's certificate must carry. Addresses are not checked, so one
// certificate serves members whose addresses change, and a shared CA's other certificates do not pass as members.
const MemberName = "member.svcmap"

const (
	authorityYears = 10
	memberYears    = 2
)

// Files names the PEM files of one end of a TLS connection.
type Files struct {
	Cert, Key, CA string
}

// Write puts a new member.pem and member-key.pem in a folder. They are signed by the folder's ca.pem and ca-key.pem,
// which it makes if neither exists. Members do not need ca-key.pem.
func Write(dir string) (Files, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Files{}, err
	}
	caCert := filepath.Join(dir, "ca.pem")
	caKey := filepath.Join(dir, "ca-key.pem")
	if absent(caCert) && absent(caKey) {
		if err := issue(authorityTemplate(), nil, caCert, caKey); err != nil {
			return Files{}, fmt.Errorf("make the certificate authority: %w", err)
		}
	}
	authority, err := tls.LoadX509KeyPair(caCert, caKey)
	if err != nil {
		return Files{}, fmt.Errorf("read the certificate authority in %s: %w", dir, err)
	}
	files := Files{Cert: filepath.Join(dir, "member.pem"), Key: filepath.Join(dir, "member-key.pem"), CA: caCert}
	if err := issue(memberTemplate(), &authority, files.Cert, files.Key); err != nil {
		return Files{}, fmt.Errorf("make the member certificate: %w", err)
	}
	return files, nil
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func authorityTemplate() *x509.Certificate {
	certificate := template("svcmap cluster CA", authorityYears)
	certificate.IsCA = true
	certificate.MaxPathLenZero = true
	certificate.KeyUsage = x509.KeyUsageCertSign
	return certificate
}

func memberTemplate() *x509.Certificate {
	certificate := template(MemberName, memberYears)
	certificate.DNSNames = []string{MemberName}
	certificate.KeyUsage = x509.KeyUsageDigitalSignature
	certificate.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	return certificate
}

func template(name string, years int) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour), // Another machine's clock may be behind.
		NotAfter:              time.Now().AddDate(years, 0, 0),
		BasicConstraintsValid: true,
	}
}

// issue writes a certificate and its new key. With no authority, the certificate signs itself.
func issue(certificate *x509.Certificate, authority *tls.Certificate, certPath, keyPath string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: certificate, PrivateKey: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, certificate, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return errors.Join(writePEM(keyPath, "PRIVATE KEY", keyDER, 0o600), writePEM(certPath, "CERTIFICATE", certDER, 0o644))
}

func writePEM(path, blockType string, der []byte, mode fs.FileMode) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), mode)
}
