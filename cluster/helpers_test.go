package cluster

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const testKind = "test"

type grainFunc func(context.Context, proto.Message) (proto.Message, error)

func (f grainFunc) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	return f(ctx, message)
}

func kindOf(handle grainFunc) Kind {
	return Kind{Name: testKind, New: func(string) Grain { return handle }}
}

func echo(_ context.Context, message proto.Message) (proto.Message, error) { return message, nil }

// counter replies with how many messages this activation has seen.
type counter struct {
	seen int64
}

func (c *counter) Handle(_ context.Context, message proto.Message) (proto.Message, error) {
	word := message.(*wrapperspb.StringValue).GetValue()
	if word == "panic" {
		panic("asked to")
	}
	c.seen++
	return wrapperspb.Int64(c.seen), nil
}

func (*counter) Weight() int { return 100 }

func counterKind() Kind { return Kind{Name: testKind, New: func(string) Grain { return &counter{} }} }

func count(t *testing.T, m *Member, identity, word string) int64 {
	t.Helper()
	reply, err := Reply[*wrapperspb.Int64Value](m.Ask(t.Context(), testKind, identity, wrapperspb.String(word)))
	require.NoError(t, err)
	return reply.GetValue()
}

func start(tb testing.TB, config Config, kinds ...Kind) *Member {
	tb.Helper()
	if config.Network != nil {
		skipUnderRace(tb)
	}
	m := New(config)
	m.Register(kinds...)
	require.NoError(tb, m.Start(tb.Context()))
	tb.Cleanup(func() { _ = m.Stop(context.Background()) })
	return m
}

func numberedCalls(n int) []Call {
	calls := make([]Call, n)
	for i := range calls {
		identity := "service-" + strconv.Itoa(i)
		calls[i] = Call{Identity: identity, Message: wrapperspb.String(identity)}
	}
	return calls
}

func requireEchoes(tb testing.TB, calls []Call, results []Result) {
	tb.Helper()
	require.Len(tb, results, len(calls))
	for i, result := range results {
		require.NoError(tb, result.Err)
		require.True(tb, proto.Equal(calls[i].Message, result.Reply), "call %d", i)
	}
}

func askInBackground(ctx context.Context, m *Member, identity string) <-chan error {
	failed := make(chan error, 1)
	go func() {
		_, err := m.Ask(ctx, testKind, identity, wrapperspb.String(identity))
		failed <- err
	}()
	return failed
}

func eventually(tb testing.TB, condition func() bool) {
	tb.Helper()
	require.Eventually(tb, condition, 2*time.Minute, 5*time.Millisecond)
}
