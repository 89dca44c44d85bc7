package server

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/alerts/webhook"
	"github.com/svcmap/svcmap/internal/base/cleartext"
)

// validateListenersTLS refuses to take tokens from other machines without TLS.
func (c Config) validateListenersTLS() error {
	exposed := func(flag, address string) error {
		if address == "" || cleartext.IsLoopback(address) || c.TLSCert != "" || c.BehindTLSProxy {
			return nil
		}
		return fmt.Errorf("%s %s is not on loopback, so tokens would cross the network in the clear: "+
			"give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy or a mesh provides TLS", flag, address)
	}
	return cmp.Or(exposed("--listen", c.Listen), exposed("--otlp-grpc-listen", c.OTLPListen))
}

// validateSecretsSent refuses to send tokens and passwords to other machines without TLS.
func (c Config) validateSecretsSent() error {
	errs := []error{c.Cleartext.CheckURL("--properties-url", c.Enrich.URL, c.Enrich.Token)}
	if c.clustered() {
		errs = append(errs, c.checkConsul("--consul", c.Network.Consul, c.Network.ConsulToken, c.Network.ConsulTLS))
	}
	watched := c.Inventories
	for _, catalog := range watched.Consul {
		errs = append(errs, c.checkConsul("--consul-catalog", catalog.Address, watched.ConsulToken, watched.ConsulTLS))
	}
	for _, topic := range c.Kafka {
		errs = append(errs, topic.CheckCleartext(c.Cleartext))
	}
	for _, target := range c.IPC.Targets {
		errs = append(errs, target.CheckCleartext("--scrape", c.Cleartext))
	}
	for _, stream := range c.IPC.Streams {
		errs = append(errs, stream.CheckCleartext("--sse", c.Cleartext))
	}
	receivers, _ := webhook.ParseReceivers(c.Watches.Receivers) // the watches' own check reports bad ones
	for _, receiver := range receivers {
		errs = append(errs, receiver.CheckCleartext(c.Cleartext))
	}
	return errors.Join(errs...)
}

// checkConsul follows Consul's client, which also takes a token and a scheme from its CONSUL_HTTP_* variables.
func (c Config) checkConsul(flag, address, token string, files cluster.TLSFiles) error {
	variables := api.DefaultConfig()
	if files.CA != "" || files.Cert != "" || variables.Scheme == "https" {
		return nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	return c.Cleartext.CheckURL(flag, address, cmp.Or(token, variables.Token, variables.TokenFile))
}
