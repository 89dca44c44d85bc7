package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func TestEmbeddedMemberPassesPointersInOrder(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	m := start(t, Config{Metrics: registry}, kindOf(echo))
	calls := numberedCalls(1000)
	for i, result := range m.AskAll(t.Context(), testKind, calls) {
		require.Same(t, calls[i].Message, result.Reply)
	}
	require.True(t, m.Ready())
	require.True(t, m.Owns(testKind, "any"))
	require.Equal(t, "nonhost", m.cluster.ActorSystem.Address(), "remoting has not started")
	require.Equal(t, []MemberResult{{"local", Result{Reply: calls[0].Message}}},
		m.AskMembers(t.Context(), testKind, calls[0].Message))
	require.EqualValues(t, 1001, m.Stats()[0].Handled)
	families, err := registry.Gather()
	require.NoError(t, err)
	require.Equal(t, "svcmap_actor_activations", families[0].GetName())
	require.EqualValues(t, 1001, families[0].GetMetric()[0].GetGauge().GetValue())
}

func TestMistakesAreErrors(t *testing.T) {
	m := start(t, Config{}, kindOf(echo))
	_, err := m.Ask(t.Context(), "absent", "a", nil)
	require.ErrorContains(t, err, `no actor kind "absent"`)
	_, err = Reply[*wrapperspb.Int64Value](m.Ask(t.Context(), testKind, "a", wrapperspb.String("")))
	require.ErrorContains(t, err, "StringValue")
	require.Empty(t, m.AskAll(t.Context(), testKind, nil))
	require.Error(t, m.Start(t.Context()))
}

func TestPanicIsAnErrorAndDropsTheActivation(t *testing.T) {
	m := start(t, Config{}, counterKind())
	count(t, m, "a", "")
	_, err := m.Ask(t.Context(), testKind, "a", wrapperspb.String("panic"))
	require.ErrorContains(t, err, "panicked: asked to")
	require.EqualValues(t, 1, count(t, m, "a", ""))
}

func TestBlockingHandlersOfOneBatchRunTogether(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(minInFlight)
	m := start(t, Config{}, kindOf(func(_ context.Context, message proto.Message) (proto.Message, error) {
		arrived.Done()
		arrived.Wait()
		return message, nil
	}))
	calls := numberedCalls(minInFlight)
	requireEchoes(t, calls, m.AskAll(t.Context(), testKind, calls))
}

func TestStuckHandlerHoldsUpNeitherItsBatchNorItsSender(t *testing.T) {
	calls := numberedCalls(500)
	unstick := make(chan struct{})
	defer close(unstick)
	m := start(t, Config{}, kindOf(func(_ context.Context, message proto.Message) (proto.Message, error) {
		if message == calls[0].Message {
			<-unstick
		}
		return message, nil
	}))
	for i := range 200 {
		calls[i] = calls[0]
	}
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan []Result)
	go func() { results <- m.AskAll(ctx, testKind, calls) }()
	eventually(t, func() bool { return m.Stats()[0].Handled >= 300 })
	cancel()
	got := <-results
	require.ErrorIs(t, got[0].Err, context.Canceled)
	requireEchoes(t, calls[200:], got[200:])
}

func TestFullMailboxHoldsSendersBackAndLosesNothing(t *testing.T) {
	var handled atomic.Int64
	proceed := make(chan struct{})
	kind := kindOf(func(_ context.Context, message proto.Message) (proto.Message, error) {
		<-proceed
		handled.Add(1)
		return message, nil
	})
	kind.Mailbox = 3
	m := start(t, Config{}, kind)
	var asks []<-chan error
	for range 10 {
		asks = append(asks, askInBackground(t.Context(), m, "a"))
	}
	eventually(t, func() bool { return m.Stats()[0].HeldSenders == 6 })
	require.Equal(t, 3, m.Stats()[0].MailboxDepth)

	ctx, cancel := context.WithCancel(t.Context())
	impatient := askInBackground(ctx, m, "a")
	eventually(t, func() bool { return m.Stats()[0].HeldSenders == 7 })
	cancel()
	require.ErrorIs(t, <-impatient, context.Canceled)
	eventually(t, func() bool { return m.Stats()[0].HeldSenders == 6 })

	close(proceed)
	for _, ask := range asks {
		require.NoError(t, <-ask)
	}
	require.EqualValues(t, 10, handled.Load())
	require.Zero(t, m.Stats()[0].MailboxDepth)
	require.Positive(t, m.Stats()[0].HeldBackSeconds)
}

func TestStopFailsAsksAndWaitsForHandlers(t *testing.T) {
	var finished atomic.Bool
	entered := make(chan struct{})
	m := start(t, Config{}, kindOf(func(ctx context.Context, _ proto.Message) (proto.Message, error) {
		close(entered)
		<-ctx.Done()
		finished.Store(true)
		return nil, ctx.Err()
	}))
	ask := askInBackground(t.Context(), m, "a")
	<-entered
	require.NoError(t, m.Stop(t.Context()))
	require.True(t, finished.Load())
	require.ErrorIs(t, <-ask, ErrUnavailable)
	require.ErrorIs(t, <-askInBackground(t.Context(), m, "a"), ErrUnavailable)
	require.False(t, m.Ready())
}
