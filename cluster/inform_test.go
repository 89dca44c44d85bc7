package cluster

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func TestNewsActivatesNothingAndComesBeforeLaterMessages(t *testing.T) {
	m := start(t, Config{}, counterKind())
	news := []Call{{Identity: "a", Message: wrapperspb.String("")}}
	m.Inform(testKind, news)
	require.False(t, m.Active(testKind, "a"))
	require.EqualValues(t, 1, count(t, m, "a", ""))
	m.Inform(testKind, news)
	require.EqualValues(t, 3, count(t, m, "a", ""))
}

func TestAnActorWithNoRoomForNewsIsDropped(t *testing.T) {
	busy := make(chan struct{})
	done := make(chan struct{})
	kind := kindOf(func(_ context.Context, message proto.Message) (proto.Message, error) {
		if _, blocks := message.(*wrapperspb.BoolValue); blocks {
			close(busy)
			<-done
		}
		return message, nil
	})
	kind.Mailbox = 4
	activations := 0
	newGrain := kind.New
	kind.New = func(identity string) Grain {
		activations++
		return newGrain(identity)
	}
	m := start(t, Config{}, kind)
	go func() { _, _ = m.Ask(t.Context(), testKind, "a", wrapperspb.Bool(true)) }()
	<-busy
	for range kind.Mailbox + 1 {
		m.Inform(testKind, []Call{{Identity: "a", Message: wrapperspb.String("")}})
	}
	close(done)
	_, err := m.Ask(t.Context(), testKind, "a", wrapperspb.String(""))
	require.NoError(t, err)
	require.Equal(t, 2, activations)
}
