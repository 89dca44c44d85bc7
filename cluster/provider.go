package cluster

import (
	"context"
	"errors"

	protocluster "github.com/asynkron/protoactor-go/cluster"
)

// provider tells the lookup who the members are.
type provider interface {
	protocluster.ClusterProvider
	// awaitJoin returns once the member is in its own view, or cannot be.
	awaitJoin(ctx context.Context) error
	leave(ctx context.Context) error
	// expelled gives the reason, if the member is ever out of the cluster for good.
	expelled() <-chan error
}

var errNoClients = errors.New("every process is a member; there are no clients")

const embeddedAddress = "local"

// embedded is the provider of a cluster of one.
type embedded struct{ lookup *lookup }

func (e embedded) StartMember(c *protocluster.Cluster) error {
	e.lookup.self = embeddedAddress
	e.lookup.update(newLease(), protocluster.Members{{Id: c.ActorSystem.ID, Host: embeddedAddress}})
	return nil
}

func (embedded) StartClient(*protocluster.Cluster) error { return errNoClients }
func (embedded) Shutdown(bool) error                     { return nil }
func (embedded) awaitJoin(context.Context) error         { return nil }
func (embedded) expelled() <-chan error                  { return nil }
func (embedded) leave(context.Context) error             { return nil }
