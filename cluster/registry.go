package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/consul/api"
)

var (
	errForgotten = errors.New("this member is no longer listed in Consul")
	errNoLeader  = errors.New("no leader of Consul's servers answers")
)

// registry is this member's entry in Consul, and its reading of the others'.
type registry struct {
	// agent keeps to one connection, and so to one agent where the address is a balancer's before several servers.
	// anyAgent is for the requests that may take long.
	agent, anyAgent *api.Client
	transports      []*http.Transport
	name            string
	address         string
	ttl             time.Duration
}

func newRegistry(config NetworkConfig, address string) (*registry, error) {
	r := &registry{name: config.Name, address: address, ttl: config.TTL}
	for _, client := range []**api.Client{&r.agent, &r.anyAgent} {
		settings := &api.Config{
			Address: config.Consul,
			Token:   config.ConsulToken,
			TLSConfig: api.TLSConfig{
				CertFile: config.ConsulTLS.Cert, KeyFile: config.ConsulTLS.Key, CAFile: config.ConsulTLS.CA,
			},
		}
		if config.ConsulTLS != (TLSFiles{}) {
			settings.Scheme = "https"
		}
		var err error
		if *client, err = api.NewClient(settings); err != nil {
			return nil, err
		}
		r.transports = append(r.transports, settings.Transport)
	}
	r.transports[0].MaxConnsPerHost = 1
	return r, nil
}

func (r *registry) close() {
	for _, transport := range r.transports {
		transport.CloseIdleConnections()
	}
}

// serviceID depends on the address alone, so a member that returns replaces its old entry.
func (r *registry) serviceID() string { return r.name + "-" + r.address }

func (r *registry) register(ctx context.Context, meta map[string]string) error {
	host, port, err := splitAddress(r.address)
	if err != nil {
		return err
	}
	return r.agent.Agent().ServiceRegisterOpts(&api.AgentServiceRegistration{
		ID: r.serviceID(), Name: r.name, Address: host, Port: int(port),
		Meta: meta,
		Check: &api.AgentServiceCheck{
			CheckID:                        r.serviceID(),
			TTL:                            r.ttl.String(),
			Status:                         api.HealthPassing,
			DeregisterCriticalServiceAfter: "1m",
		},
	}, api.ServiceRegisterOpts{}.WithContext(ctx))
}

func (r *registry) heartbeat(ctx context.Context) error {
	err := r.agent.Agent().UpdateTTLOpts(r.serviceID(), "", api.HealthPassing, (&api.QueryOptions{}).WithContext(ctx))
	// For a check that it does not know, Consul 1.7 answers 500, and later versions 404.
	if status, ok := errors.AsType[api.StatusError](err); ok &&
		(status.Code == http.StatusNotFound || status.Code == http.StatusInternalServerError) {
		return fmt.Errorf("%w: %w", errForgotten, err)
	}
	return err
}

func (r *registry) deregister(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.ttl)
	defer cancel()
	return r.agent.Agent().ServiceDeregisterOpts(r.serviceID(), (&api.QueryOptions{}).WithContext(ctx))
}

// list asks any server, so it needs no leader. It must never be a blocking query: since Consul 1.10 an agent answers
// those from a copy of its own, even while it is cut off from the servers.
func (r *registry) list(ctx context.Context) (listing, error) {
	return r.query(ctx, r.agent, &api.QueryOptions{AllowStale: true})
}

// listFromLeader returns the latest listing, or errNoLeader if asking again later may succeed.
func (r *registry) listFromLeader(ctx context.Context, limit time.Duration) (listing, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found, err := r.query(ctx, r.anyAgent, &api.QueryOptions{RequireConsistent: true})
	status, _ := errors.AsType[api.StatusError](err)
	if status.Code >= http.StatusInternalServerError || errors.Is(err, context.DeadlineExceeded) {
		return found, fmt.Errorf("%w: %w", errNoLeader, err)
	}
	return found, err
}

// awaitChange returns when the listing may have passed an index, or after a while. Its answer proves nothing.
func (r *registry) awaitChange(ctx context.Context, index uint64, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait*3/2)
	defer cancel()
	_, err := r.query(ctx, r.anyAgent, &api.QueryOptions{AllowStale: true, WaitIndex: index, WaitTime: wait})
	return err
}

func (r *registry) query(ctx context.Context, client *api.Client, options *api.QueryOptions) (listing, error) {
	entries, meta, err := client.Health().Service(r.name, "", false, options.WithContext(ctx))
	if err != nil {
		return listing{}, err
	}
	return listing{entries: healthyEntries(entries), index: meta.LastIndex, leaderless: meta.LastContact}, nil
}
