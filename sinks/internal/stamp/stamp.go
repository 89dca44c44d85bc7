// Package stamp keeps the few facts that a database holds about itself.
package stamp

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/sinks"
)

// Namespace holds what an engine keeps about itself, and is never copied to another.
const Namespace = "_store"

const id = "stamps"

// Read returns a stamp, or "" if there is none.
func Read(ctx context.Context, store sinks.Store, name string) (string, error) {
	values, err := store.Get(ctx, Namespace, id, []byte(name))
	if err != nil {
		return "", err
	}
	return string(values[0]), nil
}

// Claim sets a stamp unless it is set, and returns the one that stands.
func Claim(ctx context.Context, store sinks.Store, name, value string) (string, error) {
	if standing, err := Read(ctx, store, name); err != nil || standing != "" {
		return standing, err
	}
	key := []byte(name)
	err := store.Write(ctx, Namespace, sinks.Batch{
		ID: id, If: []sinks.Entry{{Key: key}}, Puts: []sinks.Entry{{Key: key, Value: []byte(value)}},
	})
	if errors.Is(err, sinks.ErrConflict) {
		return Read(ctx, store, name)
	}
	return value, err
}
