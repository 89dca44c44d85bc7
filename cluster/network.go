package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/cluster/internal/transport"
)

const (
	defaultTTL  = 3 * time.Second
	shortestTTL = 500 * time.Millisecond
)

// NetworkConfig makes a member one of several.
type NetworkConfig struct {
	// Consul is the agent's address: host:port, or an http:// or https:// URL.
	Consul string
	// ConsulToken is an ACL token that may write the service Name and read nodes.
	ConsulToken string
	// ConsulTLS secures the connection to Consul. Any file in it makes https the default.
	ConsulTLS TLSFiles
	// Name is the Consul service that members register as. The default is "svcmap".
	Name string
	// Listen is the host:port for other members. The default is a free port on loopback.
	Listen string
	// Advertise is the host, or host:port, at which others reach this member. The default is Listen.
	Advertise string
	// TLS authenticates members to each other. It is required unless Listen is on loopback.
	// The certificate must carry the DNS name certs.MemberName.
	TLS TLSFiles
	// TTL is how long a member may go without reaching Consul, or without answering a peer. The default is 3 seconds.
	TTL time.Duration
	// Store keeps out members that use another one. With nil, nobody is kept out.
	Store SharedStore
	// Agreed holds, by the names of their flags, the settings in which members of one Store must not differ.
	Agreed map[string]string

	// patience, if set, takes the place of TTL for peers.
	patience time.Duration
}

// TLSFiles names PEM files: Cert, Key and CA.
type TLSFiles = certs.Files

func (c NetworkConfig) withDefaults() NetworkConfig {
	c.Name = cmp.Or(c.Name, "svcmap")
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.TTL = cmp.Or(c.TTL, defaultTTL)
	return c
}

// transportConfig checks the settings, before anything listens.
func (c NetworkConfig) transportConfig() (transport.Config, error) {
	config := transport.Config{Patience: cmp.Or(c.patience, c.TTL)}
	if c.TTL < shortestTTL {
		return config, fmt.Errorf("the TTL is %v; it must be at least %v", c.TTL, shortestTTL)
	}
	host, port, err := splitAddress(c.Listen)
	if err != nil {
		return config, fmt.Errorf("the listen address: %w", err)
	}
	config.Host = bracketed(host)
	config.Port = int(port)
	if c.TLS != (TLSFiles{}) {
		if config.TLS, err = mutualTLS(c.TLS); err != nil {
			return config, fmt.Errorf("TLS between members: %w", err)
		}
	} else if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return config, fmt.Errorf("%s is not a loopback address, so members need a TLS certificate, key and CA", c.Listen)
	}
	config.Advertise, err = c.advertised(port)
	return config, err
}

// advertised returns "" if the address is known only once the member listens.
func (c NetworkConfig) advertised(listenPort uint16) (string, error) {
	address := cmp.Or(c.Advertise, c.Listen)
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(int(listenPort)))
	}
	host, port, err := splitAddress(address)
	switch {
	case err != nil:
		return "", fmt.Errorf("the advertised address: %w", err)
	case host == "" || net.ParseIP(host).IsUnspecified():
		return "", fmt.Errorf("other members cannot reach %s: advertise one of this machine's addresses", address)
	case port != 0:
		return net.JoinHostPort(host, strconv.Itoa(int(port))), nil
	case c.Advertise != "":
		return "", fmt.Errorf("to advertise %s, listen on a fixed port", c.Advertise)
	default:
		return "", nil
	}
}

func splitAddress(address string) (string, uint16, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("%q is not a port number", portText)
	}
	return host, uint16(port), nil
}

// bracketed prepares a host for Proto.Actor, which joins it to a port with a bare colon.
func bracketed(host string) string { return strings.TrimSuffix(net.JoinHostPort(host, ""), ":") }

func mutualTLS(files TLSFiles) (*tls.Config, error) {
	if files.Cert == "" || files.Key == "" || files.CA == "" {
		return nil, errors.New("a certificate, a key and a CA are all needed")
	}
	own, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(files.CA)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("%s holds no PEM certificate", files.CA)
	}
	if err := own.Leaf.VerifyHostname(certs.MemberName); err != nil {
		return nil, fmt.Errorf("%s: %w", files.Cert, err)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{own},
		ServerName:   certs.MemberName,
		RootCAs:      roots,
		ClientCAs:    roots,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			return state.PeerCertificates[0].VerifyHostname(certs.MemberName)
		},
	}, nil
}
