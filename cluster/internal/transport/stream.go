package transport

import (
	"context"
	"io"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
)

// lastingStream is the stream that Proto.Actor's endpoint writer sees. It never fails: it opens real streams as it
// needs them, and reports their failures to the link.
//
// A writer that sees a failure sleeps for two seconds, drops its queue in silence, and then announces the end of
// "the" endpoint for its address, which by then may be its healthy successor.
type lastingStream struct {
	grpc.ClientStream // the real stream, or nil

	transport *Transport
	address   string
	open      func(context.Context) (grpc.ClientStream, error)
	opened    context.Context // ends with the real stream
	hello     any
	greeted   bool
}

func (t *Transport) openLastingStream(
	_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return &lastingStream{
		transport: t,
		address:   conn.Target(),
		open: func(ctx context.Context) (grpc.ClientStream, error) {
			return open(ctx, desc, conn, method, options...)
		},
	}, nil
}

// SendMsg never sends a batch twice.
func (s *lastingStream) SendMsg(message any) error {
	batch := message.(*remote.RemoteMessage).GetMessageBatch()
	if batch == nil {
		s.hello = message
		return nil
	}
	l := s.transport.existingLink(s.address)
	if l == nil {
		return nil
	}
	defer l.returnCredit(len(batch.GetEnvelopes()))
	if err := s.connect(l); err != nil {
		l.failAll(err)
	} else if s.ClientStream.SendMsg(message) != nil {
		s.ClientStream = nil
		l.failAll(errLost)
	}
	return nil
}

func (s *lastingStream) connect(l *link) error {
	if s.ClientStream != nil && s.opened.Err() == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(l.ctx)
	stream, err := s.open(ctx)
	if err != nil {
		cancel()
		return err
	}
	s.ClientStream = stream
	s.opened = ctx
	go func() {
		var err error
		for err == nil {
			err = stream.RecvMsg(&remote.RemoteMessage{})
		}
		cancel()
		l.failAll(err)
	}()
	return stream.SendMsg(s.hello)
}

// RecvMsg accepts the writer's handshake, then lets the writer's reading goroutine end in peace.
func (s *lastingStream) RecvMsg(message any) error {
	if s.greeted {
		return io.EOF
	}
	s.greeted = true
	message.(*remote.RemoteMessage).MessageType = &remote.RemoteMessage_ConnectResponse{}
	return nil
}

// CloseSend has nothing to do: the writer closes the connection next.
func (*lastingStream) CloseSend() error { return nil }
