package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	maxHeader     = 64 << 10
	idleTimeout   = 2 * time.Minute
	// silenceTimeout is the longest pause within a body.
	silenceTimeout = 30 * time.Second
)

// web is the server's port.
type web struct {
	listener net.Listener
	url      string
}

func (s *Server) listen(ctx context.Context) (stop, error) {
	scheme, secure := "http", &tls.Config{MinVersion: tls.VersionTLS12}
	if s.config.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		scheme, secure.Certificates = "https", []tls.Certificate{certificate}
	} else if !isLoopback(s.config.Listen) {
		s.config.Logger.Warn("tokens and data cross the network in the clear; give --tls-cert and --tls-key")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return nil, err
	}
	if s.web = (&web{listener: listener, url: scheme + "://" + listener.Addr().String()}); scheme == "https" {
		s.web.listener = tls.NewListener(listener, secure)
	}
	return func(context.Context) error {
		_ = listener.Close() // serving has closed it, unless the start failed
		return nil
	}, nil
}

func (s *Server) serveHTTP(context.Context) (stop, error) {
	guard := guard{tokens: s.config.Tokens, checkHost: isLoopback(s.config.Listen), hosts: s.config.Hosts}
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

// timeBodies limits the time that a body takes to arrive. Server.ReadTimeout would also end long answers.
func timeBodies(limit time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			original := r.Body
			defer func() { r.Body = original }() // net/http looks at it to decide whether the connection is reusable
			body := &timedBody{ReadCloser: original, connection: http.NewResponseController(w), end: time.Now().Add(limit)}
			body.extend()
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	end        time.Time
}

func (b *timedBody) extend() {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(silenceTimeout, time.Until(b.end)))) // only a closed connection refuses
}

func (b *timedBody) Read(p []byte) (int, error) {
	b.extend()
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		_ = b.connection.SetReadDeadline(time.Time{})
	}
	return n, err
}
