package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/hashicorp/consul/api"
)

// memberIDKey is the service metadata that holds the id of one term of membership.
const memberIDKey = "member"

var errForgotten = errors.New("this member is no longer listed in Consul")

// registry is this member's entry in Consul, and its reading of the others'.
type registry struct {
	client  *api.Client
	http    *http.Transport
	name    string
	address string
	ttl     time.Duration
}

func newRegistry(config NetworkConfig, address string) (*registry, error) {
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
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, err
	}
	return &registry{client: client, http: settings.Transport, name: config.Name, address: address, ttl: config.TTL}, nil
}

// serviceID depends on the address alone, so a member that returns replaces its old entry.
func (r *registry) serviceID() string { return r.name + "-" + r.address }

func (r *registry) register(ctx context.Context, memberID string) error {
	host, port, err := splitAddress(r.address)
	if err != nil {
		return err
	}
	return r.client.Agent().ServiceRegisterOpts(&api.AgentServiceRegistration{
		ID: r.serviceID(), Name: r.name, Address: host, Port: int(port),
		Meta: map[string]string{memberIDKey: memberID},
		Check: &api.AgentServiceCheck{
			CheckID:                        r.serviceID(),
			TTL:                            r.ttl.String(),
			Status:                         api.HealthPassing,
			DeregisterCriticalServiceAfter: "1m",
		},
	}, api.ServiceRegisterOpts{}.WithContext(ctx))
}

func (r *registry) heartbeat(ctx context.Context) error {
	err := r.client.Agent().UpdateTTLOpts(r.serviceID(), "", api.HealthPassing, (&api.QueryOptions{}).WithContext(ctx))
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
	return r.client.Agent().ServiceDeregisterOpts(r.serviceID(), (&api.QueryOptions{}).WithContext(ctx))
}

// members waits until the list differs from the one at an index, or for a while, and returns it with its index.
func (r *registry) members(ctx context.Context, index uint64, wait time.Duration) (protocluster.Members, uint64, error) {
	options := &api.QueryOptions{WaitIndex: index, WaitTime: wait}
	entries, meta, err := r.client.Health().Service(r.name, "", false, options.WithContext(ctx))
	if err != nil {
		return nil, index, err
	}
	return healthyMembers(entries), meta.LastIndex, nil
}

// healthyMembers keeps the newest entry for each address: a reused address may still be listed by another agent.
func healthyMembers(entries []*api.ServiceEntry) protocluster.Members {
	members, written := map[string]*protocluster.Member{}, map[string]uint64{}
	for _, entry := range entries {
		service := entry.Service
		member := &protocluster.Member{
			Id:   service.Meta[memberIDKey],
			Host: bracketed(service.Address),
			Port: int32(service.Port), //nolint:gosec // A port number.
		}
		if address := member.Address(); member.GetId() != "" && healthy(entry) && service.ModifyIndex >= written[address] {
			members[address], written[address] = member, service.ModifyIndex
		}
	}
	return slices.Collect(maps.Values(members))
}

// healthy differs from Consul's "passing" filter: a warning about the node, such as a filling disk, evicts nobody.
func healthy(entry *api.ServiceEntry) bool {
	return !slices.ContainsFunc(entry.Checks, func(check *api.HealthCheck) bool {
		return check.Status == api.HealthCritical
	})
}
