package transport

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
)

// keepaliveTime is the least that gRPC allows a client.
const keepaliveTime = 10 * time.Second

func (t *Transport) remoteConfig() *remote.Config {
	security := insecure.NewCredentials()
	if t.config.TLS != nil {
		security = credentials.NewTLS(t.config.TLS)
	}
	patience := t.config.Patience
	return remote.Configure(t.config.Host, t.config.Port,
		remote.WithAdvertisedHost(t.config.Advertise),
		remote.WithEndpointWriterBatchSize(writerBatch),
		remote.WithEndpointWriterQueueSize(2*credits),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(security),
			grpc.WithNoProxy(),
			grpc.WithStreamInterceptor(t.openLastingStream),
			// On Linux the timeout also ends a connection whose data goes unacknowledged, as in a partition.
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveTime, Timeout: patience}),
			grpc.WithConnectParams(grpc.ConnectParams{
				MinConnectTimeout: patience,
				Backoff:           backoff.Config{BaseDelay: patience / 30, Multiplier: 2, Jitter: 0.2, MaxDelay: patience / 3},
			}),
		),
		remote.WithServerOptions(
			grpc.Creds(security),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: keepaliveTime / 2}),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: 3 * keepaliveTime}),
			grpc.UnaryInterceptor(refuseUnary),
			grpc.StreamInterceptor(t.guardStream),
		),
	)
}

// refuseUnary stands in for the library's two unary methods, which only panic.
func refuseUnary(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "members only stream envelopes")
}

// guardStream ends a stream, rather than the process, when the library panics on what a peer sent.
func (t *Transport) guardStream(
	server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler,
) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			t.config.Logger.Warn("a peer sent a malformed batch", "panic", reason)
			err = status.Error(codes.InvalidArgument, "malformed batch")
		}
	}()
	return handle(server, envelopesOnly{stream})
}

// envelopesOnly keeps out other types. With Proto.Actor's own, a peer could stop or spawn actors.
type envelopesOnly struct{ grpc.ServerStream }

func (s envelopesOnly) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	for _, name := range message.(*remote.RemoteMessage).GetMessageBatch().GetTypeNames() {
		if name != string(proto.MessageName((*messages.Envelope)(nil))) {
			return status.Errorf(codes.InvalidArgument, "%q is not an envelope", name)
		}
	}
	return nil
}
