// Each start of Proto.Actor's remoting replaces gRPC's global logger, which races with the other end in the process.

//go:build !race

package transport

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/svcmap/svcmap/messages"
)

func echo(_ context.Context, request []byte) []byte { return request }

// listen returns a transport that never ticks by itself, so a slow machine fails no request.
func listen(t *testing.T, serve func(context.Context, []byte) []byte) *Transport {
	t.Helper()
	return listenWithPatience(t, 24*time.Hour, serve)
}

func listenWithPatience(t *testing.T, patience time.Duration, serve func(context.Context, []byte) []byte) *Transport {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger }))
	transport, err := Listen(system, Config{Host: "127.0.0.1", Patience: patience, Serve: serve, Logger: logger})
	require.NoError(t, err)
	t.Cleanup(transport.Close)
	return transport
}

func TestBurstsAndLargePayloadsArriveWhole(t *testing.T) {
	a := listen(t, echo)
	b := listen(t, echo)
	sizes := []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 40 << 20}
	for range 100 {
		sizes = append(sizes, 256<<10)
	}
	var askers sync.WaitGroup
	for i, size := range sizes {
		askers.Go(func() {
			payload := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(payload)
			reply, err := a.Request(t.Context(), b.Address(), payload)
			assert.NoError(t, err)
			assert.True(t, bytes.Equal(payload, reply), "%d bytes", size)
		})
	}
	askers.Wait()
}

func TestPeerThatReadsNothingExhaustsCreditThenFails(t *testing.T) {
	deaf, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = deaf.Close() }()
	a := listen(t, echo)
	l := a.link(deaf.Addr().String())
	for range credits {
		require.True(t, l.send(t.Context(), &messages.Envelope{}))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.False(t, l.send(ctx, &messages.Envelope{}))
	_, err = listenWithPatience(t, time.Second, echo).Request(t.Context(), l.address, nil)
	require.ErrorIs(t, err, ErrUnavailable)
}

// holdRequest returns once the second transport is serving a request from the first, which it does until cancelled.
func holdRequest(t *testing.T) (a, b *Transport, served context.Context, outcome <-chan error) {
	t.Helper()
	entered := make(chan context.Context)
	failed := make(chan error, 1)
	a = listen(t, echo)
	b = listen(t, func(ctx context.Context, _ []byte) []byte {
		entered <- ctx
		<-ctx.Done()
		return nil
	})
	go func() {
		_, err := a.Request(t.Context(), b.Address(), nil)
		failed <- err
	}()
	return a, b, <-entered, failed
}

func TestLostReplyIsNoticed(t *testing.T) {
	a, b, _, outcome := holdRequest(t)
	b.disconnect(a.Address())
	a.link(b.Address()).tick()
	err := <-outcome
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorContains(t, err, errLost.Error())
}

func TestSlowRequestLivesAsLongAsItsAskerPings(t *testing.T) {
	a, b, served, outcome := holdRequest(t)
	asker := a.link(b.Address())
	server := b.link(a.Address())
	for range 2 * unwantedTicks {
		require.False(t, asker.tick().silent())
		server.tick()
		require.Eventually(t, func() bool {
			asker.lock.Lock()
			defer asker.lock.Unlock()
			return !asker.health.expecting
		}, time.Minute, time.Millisecond)
	}
	require.NoError(t, served.Err())
	require.Empty(t, outcome)

	a.disconnect(b.Address())
	for range 2 * unwantedTicks {
		server.tick()
	}
	<-served.Done()
}

func TestOtherTrafficIsRefusedWithoutACrash(t *testing.T) {
	a := listen(t, echo)
	b := listen(t, echo)
	conn, err := grpc.NewClient(b.Address(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	client := remote.NewRemotingClient(conn)

	_, err = client.ListProcesses(t.Context(), &remote.ListProcessesRequest{})
	require.Equal(t, codes.Unimplemented, status.Code(err))
	for _, batch := range []*remote.MessageBatch{
		{TypeNames: []string{"svcmap.FromTheFuture"}},
		{TypeNames: []string{"actor.Stop"}},
		{Envelopes: []*remote.MessageEnvelope{{Target: 7}}},
	} {
		stream, err := client.Receive(t.Context())
		require.NoError(t, err)
		require.NoError(t, stream.Send(&remote.RemoteMessage{
			MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: batch},
		}))
		_, err = stream.Recv()
		require.Equal(t, codes.InvalidArgument, status.Code(err), fmt.Sprint(batch))
	}
	_, err = a.Request(t.Context(), b.Address(), nil)
	require.NoError(t, err)
}

func TestAssemblyRefusesGapsAndOverruns(t *testing.T) {
	for _, second := range []*messages.Envelope{{Offset: 3, Chunk: []byte("d")}, {Offset: 2, Chunk: []byte("cde")}} {
		var a assembly
		_, err := a.add(&messages.Envelope{Size: 4, Chunk: []byte("ab")})
		require.NoError(t, err)
		_, err = a.add(second)
		require.ErrorIs(t, err, errLost)
	}
	_, err := new(assembly).add(&messages.Envelope{Size: MaxPayload + 1})
	require.ErrorIs(t, err, errLost)
}
