package cluster

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
)

func TestLibraryLogsNoPayloads(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	system := start(t, Config{Logger: logger}).cluster.ActorSystem
	system.Root.Send(actor.NewPID(system.Address(), "nobody"), "payload")
	require.Empty(t, log.String())
	system.Logger().Error("failed", "message", "payload")
	require.Contains(t, log.String(), "Proto.Actor: failed")
	require.NotContains(t, log.String(), "payload")
	require.Nil(t, system.Config.MetricsProvider)
}
