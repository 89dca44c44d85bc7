package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/svcmap/svcmap/cluster/internal/transport"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestAnyMemberReachesTheOneActivation(t *testing.T) {
	t.Parallel()
	members := startCluster(t, testenv.StartConsul(t), 3, counterKind())
	calls := append(numberedCalls(300), Call{Identity: "not UTF-8 \xff", Message: wrapperspb.String("")})
	for round, m := range members {
		for _, result := range m.AskAll(t.Context(), testKind, calls) {
			require.NoError(t, result.Err)
			require.EqualValues(t, round+1, result.Reply.(*wrapperspb.Int64Value).GetValue())
		}
	}
	for _, m := range members {
		owned := slices.DeleteFunc(slices.Clone(calls), func(call Call) bool { return !m.Owns(testKind, call.Identity) })
		require.Len(t, owned, m.Stats()[0].Activations)
		require.Equal(t, m.View().Self, members[0].cluster.Get(ownedBy(m), testKind).GetAddress())
	}
	results := members[0].AskMembers(t.Context(), testKind, wrapperspb.String(""))
	require.Len(t, results, 3)
	for i, result := range results {
		require.Equal(t, members[0].View().Members[i], result.Member)
		require.True(t, proto.Equal(wrapperspb.Int64(1), result.Reply))
	}
}

func TestOutcomesCrossTheNetwork(t *testing.T) {
	t.Parallel()
	entered := make(chan bool, 1)
	ended := make(chan error, 1)
	members := startCluster(t, testenv.StartConsul(t), 2, kindOf(
		func(ctx context.Context, message proto.Message) (proto.Message, error) {
			word, _ := message.(*wrapperspb.StringValue)
			switch word.GetValue() {
			case "fail":
				return nil, errors.New("disk full")
			case "unavailable":
				return nil, fmt.Errorf("further on: %w", ErrUnavailable)
			case "panic":
				panic("asked to")
			case "wait":
				_, hasDeadline := ctx.Deadline()
				entered <- hasDeadline
				<-ctx.Done()
				ended <- ctx.Err()
			}
			return message, nil
		}))
	identity := ownedBy(members[1])
	ask := func(ctx context.Context, message proto.Message) error {
		_, err := members[0].Ask(ctx, testKind, identity, message)
		return err
	}
	require.NoError(t, ask(t.Context(), nil))
	require.EqualError(t, ask(t.Context(), wrapperspb.String("fail")), "disk full")
	require.NotErrorIs(t, ask(t.Context(), wrapperspb.String("fail")), ErrUnavailable)
	require.ErrorIs(t, ask(t.Context(), wrapperspb.String("unavailable")), ErrUnavailable)
	require.ErrorContains(t, ask(t.Context(), wrapperspb.String("panic")), "panicked")
	require.ErrorContains(t, ask(t.Context(), wrapperspb.String("\xff")), "invalid UTF-8")

	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	go func() {
		assert.True(t, <-entered, "the handler has the deadline")
		cancel()
	}()
	require.ErrorIs(t, ask(ctx, wrapperspb.String("wait")), context.Canceled)
	require.ErrorIs(t, <-ended, context.Canceled)
}

func TestFullRemoteMailboxHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	slow := kindOf(func(_ context.Context, message proto.Message) (proto.Message, error) {
		<-proceed
		return message, nil
	})
	slow.Mailbox = 2
	members := startCluster(t, testenv.StartConsul(t), 2, slow, Kind{Name: "quick", New: kindOf(echo).New})
	var asks []<-chan error
	for range 300 {
		asks = append(asks, askInBackground(t.Context(), members[0], ownedBy(members[1])))
	}
	eventually(t, func() bool { return members[1].Stats()[1].HeldSenders == 297 })
	calls := numberedCalls(50)
	requireEchoes(t, calls, members[0].AskAll(t.Context(), "quick", calls))
	close(proceed)
	for _, ask := range asks {
		require.NoError(t, <-ask)
	}
}

func TestUnreachablePeerFailsAsksThenRecoversWithNoRepeats(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	kind := kindOf(func(_ context.Context, message proto.Message) (proto.Message, error) {
		_, repeated := seen.LoadOrStore(message.(*wrapperspb.Int64Value).GetValue(), nil)
		assert.False(t, repeated)
		return message, nil
	})
	consul := testenv.StartConsul(t)
	listen := freeAddress(t)
	network := startRelay(t, listen)
	a := join(t, NetworkConfig{Consul: consul.Address, patience: briefTTL}, kind)
	b := join(t, NetworkConfig{
		Consul: consul.Address, Listen: listen, Advertise: network.address, patience: briefTTL,
	}, kind)
	converge(t, 2, a, b)
	var serial atomic.Int64
	works := func(from, to *Member) func() bool {
		identity := ownedBy(to)
		return func() bool {
			_, err := from.Ask(t.Context(), testKind, identity, wrapperspb.Int64(serial.Add(1)))
			assert.True(t, err == nil || errors.Is(err, ErrUnavailable), err)
			return err == nil
		}
	}
	// Asks from b lose only their replies.
	for _, ask := range []func() bool{works(a, b), works(b, a)} {
		eventually(t, ask)
		network.frozen.Lock()
		require.False(t, ask())
		require.False(t, ask())
		network.frozen.Unlock()
		eventually(t, ask)
		for range 20 {
			go network.reset()
			ask()
		}
		eventually(t, ask)
	}
}

func TestReceiverRefusesAnotherViewAndUnknownTypes(t *testing.T) {
	m := start(t, Config{}, kindOf(echo))
	request := encodeCalls(testKind, numberedCalls(2))
	require.True(t, m.answer(t.Context(), request).GetRefused())
	require.Zero(t, m.Stats()[0].Handled)

	request.View = m.View().ID
	request.Messages[0].TypeName = "svcmap.FromTheFuture"
	results := m.answer(t.Context(), request).GetResults()
	require.ErrorContains(t, decodeValue(results[0]).Err, "unknown message type")
	require.NoError(t, decodeValue(results[1]).Err)
}

func TestOversizedMessageIsAnError(t *testing.T) {
	_, err := marshalPayload(wrapperspb.Bytes(make([]byte, transport.MaxPayload)))
	require.ErrorContains(t, err, "256 MiB")
}

func FuzzServe(f *testing.F) {
	m := start(f, Config{}, kindOf(echo))
	request := encodeCalls(testKind, numberedCalls(3))
	request.View = m.View().ID
	seed, err := marshalPayload(request)
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, payload []byte) {
		// Of a repeated scalar the last counts, so this gets the input past the check of the view.
		view, err := marshalPayload(&messages.EnvelopeRequest{View: m.View().ID})
		require.NoError(t, err)
		reply := m.serve(t.Context(), append(payload[:len(payload):len(payload)], view...))
		require.NoError(t, proto.Unmarshal(reply, &messages.EnvelopeReply{}))
		_, _ = decodeReply(payload, 1)
	})
}
