package cluster

import (
	"context"
	"log/slog"
)

// libraryLog passes on Proto.Actor's warnings and errors, without their attributes. Those hold whole payloads.
type libraryLog struct{ slog.Handler }

func (l libraryLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && l.Handler.Enabled(ctx, level)
}

func (l libraryLog) Handle(ctx context.Context, record slog.Record) error {
	return l.Handler.Handle(ctx, slog.NewRecord(record.Time, record.Level, "Proto.Actor: "+record.Message, record.PC))
}
