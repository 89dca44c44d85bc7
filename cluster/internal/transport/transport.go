// Package transport carries requests and replies between members over Proto.Actor's remoting. It adds what that
// lacks: bounded queues, large messages, authentication, reconnection, and word of what was lost.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/svcmap/svcmap/messages"
)

// Gateway names the process on each member that takes envelopes for all of its actors.
const Gateway = "svcmap"

// MaxPayload is the size of the largest request or reply.
const MaxPayload = 256 << 20

// ErrUnavailable is wrapped by every failure to reach a peer or to hear from it.
var ErrUnavailable = errors.New("cluster unavailable")

// Config configures a Transport.
type Config struct {
	// Host and Port are where to listen. An IPv6 host is in brackets.
	Host string
	Port int
	// Advertise is the host:port that peers use, if it is not the one listened on.
	Advertise string
	// TLS serves both ends of a connection. Nil means plain text.
	TLS *tls.Config
	// Patience is how long a peer may stay silent before requests to it fail.
	Patience time.Duration
	// Serve answers a request, on a goroutine of its own. Its context ends when the asker gives up.
	Serve  func(ctx context.Context, request []byte) (reply []byte)
	Logger *slog.Logger
}

// Transport is one member's end of the network.
type Transport struct {
	config Config
	system *actor.ActorSystem
	remote *remote.Remote
	lastID atomic.Uint64

	lock   sync.Mutex
	links  map[string]*link
	closed bool
}

// Listen starts remoting. It sets the system's address, so it comes before any actor is spawned.
func Listen(system *actor.ActorSystem, config Config) (_ *Transport, err error) {
	t := &Transport{config: config, system: system, links: map[string]*link{}}
	// A late reply to the previous process at this address must match no request.
	t.lastID.Store(rand.Uint64()) //nolint:gosec // Not a secret.
	t.remote = remote.NewRemote(system, t.remoteConfig())
	system.ProcessRegistry.Add(gateway{t}, Gateway)
	defer func() {
		if reason := recover(); reason != nil { // This is how Start reports a port in use.
			err = fmt.Errorf("listen for members: %v", reason)
		}
	}()
	t.remote.Start()
	// This follows the library's own subscription, so a new link never meets the old writer.
	system.EventStream.Subscribe(func(event any) {
		if terminated, ok := event.(*remote.EndpointTerminatedEvent); ok {
			t.forget(terminated.Address)
		}
	})
	return t, nil
}

// Address is the host:port at which peers reach this member.
func (t *Transport) Address() string { return t.system.Address() }

// Request sends a payload of up to MaxPayload bytes at most once, and waits for the reply. If the context ends, the
// error is its cause.
func (t *Transport) Request(ctx context.Context, address string, payload []byte) ([]byte, error) {
	l := t.link(address)
	if l == nil {
		return nil, fmt.Errorf("%w: this member has stopped", ErrUnavailable)
	}
	return l.request(ctx, t.lastID.Add(1), payload)
}

// Close fails outstanding requests and closes every connection. The library's graceful shutdown races and can take
// ten seconds.
func (t *Transport) Close() {
	t.lock.Lock()
	t.closed = true
	addresses := make([]string, 0, len(t.links))
	for address := range t.links {
		addresses = append(addresses, address)
	}
	t.lock.Unlock()
	for _, address := range addresses {
		t.disconnect(address)
	}
	t.remote.Shutdown(false)
}

// disconnect does what the member list does when a member leaves.
func (t *Transport) disconnect(address string) {
	t.system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: address})
}

// link returns nil only after Close.
func (t *Transport) link(address string) *link {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.links[address] == nil && !t.closed {
		t.links[address] = newLink(t, address)
		go t.links[address].watch()
	}
	return t.links[address]
}

func (t *Transport) existingLink(address string) *link {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.links[address]
}

func (t *Transport) forget(address string) {
	t.lock.Lock()
	l := t.links[address]
	delete(t.links, address)
	t.lock.Unlock()
	if l != nil {
		l.close()
		l.failAll(errLeft)
	}
}

// gateway is an actor.Process with no mailbox. It runs on a peer's only stream reader, so it never waits.
type gateway struct{ transport *Transport }

func (g gateway) SendUserMessage(_ *actor.PID, message any) {
	if envelope, ok := message.(*messages.Envelope); ok {
		if l := g.transport.link(envelope.GetFrom()); l != nil {
			l.receive(envelope)
		}
	}
}

func (gateway) SendSystemMessage(*actor.PID, any) {}
func (gateway) Stop(*actor.PID)                   {}
