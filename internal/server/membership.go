package server

import (
	"context"
	"strings"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/server/storeproof"
)

// clusterNetwork must come before anything makes a ledger, which would make a new store pass for an inherited one.
func (s *Server) clusterNetwork(ctx context.Context) (*cluster.NetworkConfig, error) {
	store, err := storeproof.Open(ctx, s.store)
	if err != nil {
		return nil, err
	}
	network := s.config.Network
	network.Store = store
	// Files that one member wrote to another place would be missing for the rest.
	network.Agreed = map[string]string{"blobs": placeOf(s.config.Blobs.URL)}
	return &network, nil
}

// placeOf leaves out a bucket's endpoint and credentials, in which members may differ.
func placeOf(bucketURL string) string {
	place, _, _ := strings.Cut(bucketURL, "?")
	return strings.TrimRight(place, "/")
}

// watchMembership drains a member that is out of the cluster for good.
func (s *Server) watchMembership(context.Context) (stop, error) {
	return s.background("cluster", s.pipeline.Env.Member.Watch), nil
}
