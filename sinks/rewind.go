package sinks

import (
	"context"
	"errors"
	"time"
)

// Rewind says that an engine has gone back in time, as after a failover to a replica that lagged: it no longer holds
// some writes that it acknowledged. All of those were acknowledged between From and To.
type Rewind struct{ From, To time.Time }

// Rewindable is an engine that can lose writes while a process is using it.
type Rewindable interface {
	// Rewinds looks whether the engine still holds what it has acknowledged to this process, and returns what has been
	// found lost since the last call. It may do so together with an error.
	Rewinds(ctx context.Context) ([]Rewind, error)
}

// RewindsOf asks each of the engines that is Rewindable.
func RewindsOf(ctx context.Context, engines ...Engine) (all []Rewind, err error) {
	for _, engine := range engines {
		if rewindable, ok := engine.(Rewindable); ok {
			found, failure := rewindable.Rewinds(ctx)
			all = append(all, found...)
			err = errors.Join(err, failure)
		}
	}
	return all, err
}
