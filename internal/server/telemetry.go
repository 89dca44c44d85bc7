package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/internal/base/cleartext"
	"github.com/svcmap/svcmap/internal/feeds/metrics"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
)

// telemetryPaths are the routes that take the ingest token, besides those of package ingest.
func telemetryPaths() []string {
	return []string{otlp.Traces.Path, otlp.Metrics.Path, spans.ZipkinPath, metrics.WritePath}
}

// receiveOTLP sets up the receivers, and opens the port for gRPC if one is configured.
func (s *Server) receiveOTLP(ctx context.Context) (stop, error) {
	s.spans = spans.NewReceiver(s.pipeline.Env, s.pipeline.Source)
	s.otlp = otlp.NewReceiver(
		otlp.Signal{Route: otlp.Traces, Export: s.spans.OTLP},
		s.samples.OTLP(),
	)
	if s.config.OTLPListen == "" {
		return nothingToStop, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.OTLPListen)
	if err != nil {
		return nil, fmt.Errorf("--otlp-grpc-listen: %w", err)
	}
	server := s.otlp.GRPC(s.web.secure, s.authorizeGRPC)
	go func() {
		if err := server.Serve(listener); err != nil {
			s.beginDrain(fmt.Errorf("grpc: %w", err))
		}
	}()
	s.config.Logger.Info("receiving OTLP over gRPC", "address", listener.Addr().String())
	return func(context.Context) error {
		defer time.AfterFunc(s.config.StopTimeout/4, server.Stop).Stop()
		server.GracefulStop()
		return nil
	}, nil
}

func (s *Server) registerOTLP(mux *http.ServeMux) {
	s.otlp.Register(mux)
	mux.HandleFunc("POST "+metrics.WritePath, s.samples.RemoteWrite)
	mux.Handle("POST "+spans.ZipkinPath, s.otlp.Accepting(s.spans.Zipkin))
}

// authorizeGRPC asks the guard what it would say to the same token over HTTP. No page can speak gRPC.
func (s *Server) authorizeGRPC(authorization string) error {
	request := &http.Request{Method: http.MethodPost, URL: &url.URL{Path: otlp.Traces.Path}, Header: http.Header{"Authorization": {authorization}}}
	switch verdict, reason := (guard{tokens: s.config.Tokens}).judge(request); verdict {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized:
		return status.Error(codes.Unauthenticated, reason)
	default:
		return status.Error(codes.PermissionDenied, reason)
	}
}

func (c Config) validateOTLP() error {
	if c.OTLPListen == "" {
		return nil
	}
	if _, _, err := net.SplitHostPort(c.OTLPListen); err != nil {
		return fmt.Errorf("--otlp-grpc-listen must be HOST:PORT: %w", err)
	}
	if !cleartext.IsLoopback(c.OTLPListen) && c.Tokens.Ingest == "" {
		return fmt.Errorf("--otlp-grpc-listen %s is not on loopback, so --ingest-token is required", c.OTLPListen)
	}
	return nil
}
