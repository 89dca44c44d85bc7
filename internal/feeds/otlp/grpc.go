package otlp

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // the specification demands it
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// streamsPerConnection holds back a sender that has many requests under way.
const streamsPerConnection = 16

// Authorize judges the value of a request's authorization header. Its error should be a gRPC status.
type Authorize func(authorization string) error

// GRPC returns a server for the signals, which is in the clear if secure is nil.
func (r *Receiver) GRPC(secure *tls.Config, authorize Authorize) *grpc.Server {
	options := []grpc.ServerOption{grpc.ForceServerCodecV2(rawCodec{}), grpc.MaxRecvMsgSize(MaxBody), grpc.MaxConcurrentStreams(streamsPerConnection)}
	if secure != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(secure)))
	}
	server := grpc.NewServer(options...)
	for _, signal := range r.signals {
		// Served as a stream, which is the same on the wire, so that no body is read before its sender is known.
		handler := func(_ any, stream grpc.ServerStream) error {
			if err := authorize(strings.Join(metadata.ValueFromIncomingContext(stream.Context(), "authorization"), ",")); err != nil {
				return err
			}
			return r.serve(stream.Context(), stream, signal.Export)
		}
		server.RegisterService(&grpc.ServiceDesc{ServiceName: signal.Service, Streams: []grpc.StreamDesc{{StreamName: "Export", Handler: handler}}}, nil)
	}
	return server
}

func (r *Receiver) serve(ctx context.Context, stream grpc.ServerStream, export Export) error {
	var body mem.Buffer
	if err := stream.RecvMsg(&body); err != nil {
		return err
	}
	defer body.Free()
	if !r.buffers.TryAcquire(int64(body.Len())) {
		return grpcError(ErrBusy)
	}
	defer r.buffers.Release(int64(body.Len()))
	partial, err := r.export(ctx, export, Request{Body: body.ReadOnlyData()})
	if err != nil {
		return grpcError(err)
	}
	return stream.SendMsg(partial.protobuf())
}

func grpcError(err error) error {
	_, code := statusOf(err)
	failure := status.New(code, strings.ToValidUTF8(err.Error(), "?"))
	if code != codes.Unavailable {
		return failure.Err()
	}
	failure, _ = failure.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(retryAfter)}) // only a success refuses details
	return failure.Err()
}

// rawCodec leaves messages as bytes, for decoders that take only the fields they need.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	body, ok := message.([]byte)
	if !ok {
		return nil, fmt.Errorf("cannot send %T", message)
	}
	return mem.BufferSlice{mem.SliceBuffer(body)}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, into any) error {
	body, ok := into.(*mem.Buffer)
	if !ok {
		return fmt.Errorf("cannot receive %T", into)
	}
	*body = data.MaterializeToBuffer(mem.DefaultBufferPool())
	return nil
}
