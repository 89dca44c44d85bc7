package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/consulwatch"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/inventory/kubewatch"
	"github.com/svcmap/svcmap/internal/inventory/live"
)

// InventoryConfig names the inventories that stay current.
type InventoryConfig struct {
	Kubernetes []kubewatch.Config
	// Consul's catalogs share one token and one set of certificates.
	Consul      []consulwatch.Config
	ConsulToken string
	ConsulTLS   cluster.TLSFiles
	// History is how many ended facts are kept at most. Zero takes the default.
	History int
}

func (c InventoryConfig) validate() error {
	seen := map[string]bool{}
	check := func(flag, name, network string) error {
		if !inventory.Fit(fact.Statement{Service: name, Network: network}) {
			return fmt.Errorf("%s: %q is too long, or has a control character", flag, name)
		}
		if seen[name] {
			return fmt.Errorf("%s is given twice; tell them apart with ,network=NAME", flag)
		}
		seen[name] = true
		return nil
	}
	var errs []error
	for _, k := range c.Kubernetes {
		errs = append(errs, check("--kubernetes", k.Name(), k.Network))
	}
	for _, catalog := range c.Consul {
		errs = append(errs, check("--consul-catalog", catalog.Name(), catalog.Network))
	}
	if c.History < 0 {
		errs = append(errs, errors.New("--inventory-history cannot be negative"))
	}
	return errors.Join(errs...)
}

func (c InventoryConfig) watchers(now func() time.Time) (all []live.Watcher, err error) {
	for _, config := range c.Kubernetes {
		watcher, err := kubewatch.New(config, now)
		if err != nil {
			return nil, fmt.Errorf("--kubernetes %w", err)
		}
		all = append(all, watcher)
	}
	for _, config := range c.Consul {
		config.Token = c.ConsulToken
		config.TLS = api.TLSConfig{CAFile: c.ConsulTLS.CA, CertFile: c.ConsulTLS.Cert, KeyFile: c.ConsulTLS.Key}
		watcher, err := consulwatch.New(config)
		if err != nil {
			return nil, fmt.Errorf("--consul-catalog %s: %w", config.Address, err)
		}
		all = append(all, watcher)
	}
	return all, nil
}

func (s *Server) watchDirectory(ctx context.Context) (_ stop, err error) {
	config := s.config.Enrich
	config.Logger = s.config.Logger
	config.Live = live.Live{Store: s.store, Shared: s.config.clustered(), Limit: s.config.Inventories.History, Now: s.config.Now}
	if config.Live.Watchers, err = s.config.Inventories.watchers(config.Live.Now); err != nil {
		return nil, err
	}
	if s.directory, err = live.New(config); err != nil {
		return nil, err
	}
	s.directory.Restore(ctx)
	measureEnrichment(s.metrics, s.directory)
	halt := s.background("inventory", func(ctx context.Context) error {
		s.directory.Run(ctx)
		return nil
	})
	return func(ctx context.Context) error {
		if err := halt(ctx); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, s.config.StopTimeout/8)
		defer cancel()
		if err := s.directory.Close(limited); err != nil {
			s.config.Logger.Warn("stopping without storing the inventory's last changes", "error", err)
		}
		return nil
	}, nil
}
