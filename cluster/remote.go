package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
)

// askRemote returns errRefused only if nothing was delivered.
func (m *Member) askRemote(sender context.Context, e *epoch, address, kind string, calls []Call) ([]Result, error) {
	request := encodeCalls(kind, calls)
	request.View = e.ID
	if deadline, ok := sender.Deadline(); ok {
		request.TimeoutNanos = int64(max(time.Until(deadline), 1))
	}
	payload, err := marshalPayload(request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(sender)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	if payload, err = m.transport.Request(ctx, address, payload); err != nil {
		if ctx.Err() != nil {
			return nil, e.whyEnded(sender)
		}
		return nil, err
	}
	return decodeReply(payload, len(calls))
}

func decodeReply(payload []byte, calls int) ([]Result, error) {
	var reply messages.EnvelopeReply
	if err := proto.Unmarshal(payload, &reply); err != nil {
		return nil, fmt.Errorf("decode a member's reply: %w", err)
	}
	if reply.GetOtherView() {
		return nil, errDisputed
	}
	if reply.GetRefused() {
		return nil, errRefused
	}
	if err := decodeError(reply.GetFailure()); err != nil {
		return nil, err
	}
	if len(reply.GetResults()) != calls {
		return nil, errors.New("a member's reply does not match the calls")
	}
	results := make([]Result, calls)
	for i, value := range reply.GetResults() {
		results[i] = decodeValue(value)
	}
	return results, nil
}

// serve is the other end of askRemote.
func (m *Member) serve(ctx context.Context, payload []byte) []byte {
	var request messages.EnvelopeRequest
	err := proto.Unmarshal(payload, &request)
	if err == nil {
		payload, err = marshalPayload(m.answer(ctx, &request))
	}
	if err != nil {
		// A failure is small and holds no string, so it always encodes.
		payload, _ = marshalPayload(&messages.EnvelopeReply{Failure: encodeValue(Result{Err: err})})
	}
	return payload
}

// answer need not check placement: members with the same view compute the same.
func (m *Member) answer(ctx context.Context, request *messages.EnvelopeRequest) *messages.EnvelopeReply {
	if mark := request.GetMark(); mark != "" {
		return m.witness(ctx, mark)
	}
	e := m.epoch.Load()
	if usable := e.usable(); e.ID != request.GetView() || !usable {
		return &messages.EnvelopeReply{Refused: true, OtherView: usable}
	}
	if timeout := request.GetTimeoutNanos(); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout))
		defer cancel()
	}
	readable, results := decodeCalls(request)
	readable.fill(results, m.askLocal(ctx, e, request.GetKind(), readable.calls))
	reply := &messages.EnvelopeReply{Results: make([]*messages.EnvelopeValue, len(results))}
	for i, result := range results {
		reply.Results[i] = encodeValue(result)
	}
	return reply
}
