package server

import "github.com/svcmap/svcmap/internal/server/status"

// addOperator must come before the pipeline starts, because it adds a kind of actor.
func (s *Server) addOperator() {
	s.operator = &status.Operator{
		Env: s.pipeline.Env, Metrics: s.metrics, URL: s.URL(), Credit: s.config.shares().credit, Kafka: s.consumer.Load,
		Room: s.admin.Room,
		// Drain waits for requests and actors, and so for the one that asks for it.
		BeginDrain: func() { go func() { _ = s.Drain() }() }, // Wait reports the outcome
	}
	s.pipeline.Env.Member.Register(s.operator.Kind())
}
