// Package agent watches a Linux machine's connections with eBPF, and sends them as native flow records.
package agent

import (
	"fmt"
	"log/slog"
	"path"
	"time"
	"unicode/utf8"

	"github.com/svcmap/svcmap/internal/agent/deliver"
	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
)

const maxConnections = 1 << 24

// Config holds the flags that docs/agent.md describes.
type Config struct {
	// Records go to Kafka if it is set, and otherwise to Server.
	Server *client.Client
	Kafka  *kafka.Topic

	Observer, Network string
	Interfaces        []string
	// Processes and DNS say what is named. An empty Cgroup is the whole machine.
	Processes, DNS     bool
	Cgroup, DockerData string
	Interval           time.Duration
	Connections        int
	Spool              config.Bytes
	MetricsListen      string
	StopTimeout        time.Duration
	Logger             *slog.Logger
}

// Validate names the first flag that is wrong.
func (c *Config) Validate() error {
	for _, pattern := range c.Interfaces {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("--interface %q is no name or pattern, such as eth0 or 'veth*'", pattern)
		}
	}
	fit := func(name string) bool { return len(name) <= deliver.MaxName && utf8.ValidString(name) }
	switch {
	case c.Observer == "" || !fit(c.Observer):
		return fmt.Errorf("--observer must be text of 1 to %d bytes", deliver.MaxName)
	case !fit(c.Network):
		return fmt.Errorf("--network must be text of at most %d bytes", deliver.MaxName)
	case c.Interval < 100*time.Millisecond || c.Interval > time.Minute:
		return fmt.Errorf("--interval %s is not from 100ms to 1m", c.Interval)
	case c.Connections < 1 || c.Connections > maxConnections:
		return fmt.Errorf("--max-connections %d is not from 1 to %d", c.Connections, maxConnections)
	case c.Spool < 1<<10:
		return fmt.Errorf("--spool of %d bytes holds next to nothing; give a size such as 32MiB", c.Spool)
	}
	return nil
}
