package cluster

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
)

// MemberResult is one member's answer to AskMembers.
type MemberResult struct {
	Member string
	Result
}

// Ask delivers a message at most once and waits for the reply. A full mailbox holds the sender back.
func (m *Member) Ask(ctx context.Context, kind, identity string, message proto.Message) (proto.Message, error) {
	result := m.AskAll(ctx, kind, []Call{{Identity: identity, Message: message}})[0]
	return result.Reply, result.Err
}

// AskAll makes the calls concurrently, with one message to each member, and returns results in the order of the calls.
// Two calls to one identity may be handled in either order.
func (m *Member) AskAll(ctx context.Context, kind string, calls []Call) []Result {
	return m.route(ctx, kind, calls, 0)
}

// AskMembers asks each member's own activation of a kind, whose identity is "". The result is never empty: a member
// that sees no members reports that under its own name.
func (m *Member) AskMembers(ctx context.Context, kind string, message proto.Message) []MemberResult {
	view := m.View()
	if len(view.Members) == 0 {
		return []MemberResult{{Member: view.Self, Result: Result{Err: errNoMembers}}}
	}
	results := make([]MemberResult, len(view.Members))
	var members sync.WaitGroup
	for i, address := range view.Members {
		members.Go(func() {
			results[i] = MemberResult{Member: address, Result: m.routeTo(ctx, address, kind, []Call{{Message: message}}, 0)[0]}
		})
	}
	members.Wait()
	return results
}

// Reply gives the outcome of an ask its expected type.
func Reply[T proto.Message](message proto.Message, err error) (T, error) {
	reply, ok := message.(T)
	if err == nil && !ok {
		err = fmt.Errorf("the reply is %T, not %T", message, reply)
	}
	return reply, err
}
