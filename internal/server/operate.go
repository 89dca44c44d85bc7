package server

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/internal/server/status"
)

// addOperator must come before the pipeline starts, because it adds a kind of actor.
func (s *Server) addOperator() {
	s.operator = &status.Operator{
		Env: s.pipeline.Env, Metrics: s.metrics, URL: s.URL(), Credit: s.config.shares().credit, Kafka: s.consumer.Load,
		Room: s.admin.Room, Clustered: s.config.clustered(), Retry: s.pipeline.Retry,
		// Drain waits for requests and actors, and so for the one that asks for it.
		BeginDrain: func() { go func() { _ = s.Drain() }() }, // Wait reports the outcome
	}
	s.pipeline.Env.Member.Register(s.operator.Kind())
}

// attend comes after the pipeline, so that a member which drains is off the roster before it leaves the cluster.
func (s *Server) attend(ctx context.Context) (stop, error) {
	if !s.config.clustered() {
		return nothingToStop, nil
	}
	_ = s.operator.Sign(ctx) // so that it is on the roster before it serves; Attend tries again
	stopSigning := s.background("roster", s.operator.Attend)
	return func(ctx context.Context) error {
		_ = stopSigning(ctx) // it only waits
		if failure := context.Cause(s.draining); !errors.Is(failure, context.Canceled) {
			return nil // nobody asked it to stop, so it is to be missed
		}
		if err := s.operator.Resign(ctx); err != nil {
			s.config.Logger.Warn("the cluster will miss this member until it is dismissed", "error", err)
		}
		return nil
	}, nil
}
