package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
)

// WatchConfig says what is watched, and who is told.
type WatchConfig struct{}

func (WatchConfig) validate() error { return nil }

type watchParts struct{}

// addWatches comes before the pipeline starts.
func (s *Server) addWatches() {}

func (s *Server) runWatches(context.Context) (stop, error) { return nothingToStop, nil }

func (s *Server) registerWatches(huma.API) {}
