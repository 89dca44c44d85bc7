package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/svcmap/svcmap/internal/base/cleartext"
)

const (
	headerTimeout = 10 * time.Second
	maxHeader     = 64 << 10
	idleTimeout   = 2 * time.Minute
)

// web is the server's port.
type web struct {
	listener net.Listener
	url      string
	// secure is nil without TLS.
	secure *tls.Config
}

func (s *Server) listen(ctx context.Context) (stop, error) {
	scheme := "http"
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.config.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		scheme = "https"
		secure.Certificates = []tls.Certificate{certificate}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return nil, err
	}
	s.web = (&web{listener: listener, url: scheme + "://" + listener.Addr().String()})
	if scheme == "https" {
		s.web.listener = tls.NewListener(listener, secure)
		s.web.secure = secure
	}
	return func(context.Context) error {
		_ = listener.Close() // serving has closed it, unless the start failed
		return nil
	}, nil
}

func (s *Server) serveHTTP(context.Context) (stop, error) {
	guard := guard{tokens: s.config.Tokens, checkHost: cleartext.IsLoopback(s.config.Listen), hosts: s.config.Hosts}
	server := &http.Server{
		Handler:           measureHTTP(s.metrics, timeBodies(s.config.BodyTimeout, guard.protect(s.routes()))),
		ReadHeaderTimeout: headerTimeout, MaxHeaderBytes: maxHeader, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(s.web.listener); !errors.Is(err, http.ErrServerClosed) {
			s.beginDrain(fmt.Errorf("http: %w", err))
		}
	}()
	return func(ctx context.Context) error {
		limited, cancel := context.WithTimeout(ctx, s.config.StopTimeout/2)
		defer cancel()
		if err := server.Shutdown(limited); err != nil {
			s.config.Logger.Warn("cutting off requests that have not finished")
			return server.Close()
		}
		return nil
	}, nil
}
