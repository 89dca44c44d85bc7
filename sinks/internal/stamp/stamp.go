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
	return Replace(ctx, store, name, "", value)
}

// Replace sets a stamp if it is the expected one, and returns the one that stands.
func Replace(ctx context.Context, store sinks.Store, name, expected, value string) (string, error) {
	key := []byte(name)
	condition := sinks.Entry{Key: key}
	if expected != "" {
		condition.Value = []byte(expected)
	}
	err := store.Write(ctx, Namespace, sinks.Batch{
		ID: id, If: []sinks.Entry{condition}, Puts: []sinks.Entry{{Key: key, Value: []byte(value)}},
	})
	if errors.Is(err, sinks.ErrConflict) {
		return Read(ctx, store, name)
	}
	return value, err
}
