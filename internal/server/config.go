package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/cleartext"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/server/page"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
)

// The defaults of Config.
const (
	DefaultListen      = "127.0.0.1:7070"
	DefaultMemory      = 1 << 30
	DefaultBodyTimeout = 5 * time.Minute
	DefaultStopTimeout = 25 * time.Second
)

const leastMemory = 128 << 20

// Config describes a server. Zero values take the defaults.
type Config struct {
	Listen string
	// OTLPListen is the address for OTLP over gRPC, which is not served without one.
	OTLPListen string
	// TLSCert and TLSKey name PEM files.
	TLSCert, TLSKey string
	// BehindTLSProxy says that something else encrypts what reaches Listen and OTLPListen from other machines.
	BehindTLSProxy bool
	Tokens         Tokens
	// Cleartext lists the hosts to which this server may send a secret without TLS.
	Cleartext cleartext.Allowed
	// Hosts are the names, besides loopback's, under which a server on loopback may be asked.
	Hosts []string
	// Links lead from the web page to logs, dashboards and traces. Each is NAME=URL.
	Links []string

	// DataDir holds the embedded store, which is used unless there are Stores.
	DataDir string
	Stores  []string
	// Blobs names a folder or a bucket for Parquet files, and ArchiveEvery is the time between writes of spans to it.
	Blobs        blobs.Bucket
	ArchiveEvery time.Duration
	// Network makes the server a member of a cluster if it names a Consul agent.
	Network cluster.NetworkConfig

	Enrich live.Config
	// Follow lists folders that files keep arriving in.
	Follow     []string
	Kafka      []kafka.Topic
	KafkaGroup string
	// Input says how to read what comes from Follow and Kafka.
	Input       readers.Options
	IPC         IPCConfig
	Inventories InventoryConfig
	Following   FollowConfig
	Watches     WatchConfig
	History     rollup.Policy
	Storage     StoreConfig

	// Memory is the bytes that all caches and buffers are sized from. WriteRate is as in actors.Env.
	Memory, WriteRate int64
	// OwnsProcess says that the heap is this server's alone, so that it may hold that to Memory.
	OwnsProcess bool
	// Ingest's Buffers and TempDir follow from Memory and DataDir.
	Ingest                   upload.Limits
	BodyTimeout, StopTimeout time.Duration
	// MaxQueryRead is as MaxRead in api.Limits.
	MaxQueryRead int64

	Logger *slog.Logger
	Now    func() time.Time
	// WrapStore lets a test stand between the server and its store.
	WrapStore func(sinks.Store) sinks.Store
}

func (c Config) withDefaults() Config {
	c.Listen = cmp.Or(c.Listen, DefaultListen)
	c.Memory = cmp.Or(c.Memory, DefaultMemory)
	c.BodyTimeout = cmp.Or(c.BodyTimeout, DefaultBodyTimeout)
	c.StopTimeout = cmp.Or(c.StopTimeout, DefaultStopTimeout)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Now == nil {
		c.Now = time.Now
	}
	return c
}

// Validate reports settings that contradict each other or would be unsafe.
func (c Config) Validate() error {
	c = c.withDefaults()
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("--listen must be HOST:PORT: %w", err)
	}
	if _, err := page.ParseLinks(c.Links); err != nil {
		return err
	}
	switch {
	case c.clustered() && len(c.Stores) == 0:
		return errors.New("--consul requires --store: the members of a cluster share one store")
	case !c.clustered() && (c.Network.Listen != "" || c.Network.Advertise != ""):
		return errors.New("--cluster-listen and --cluster-advertise require --consul")
	case c.DataDir == "" && len(c.Stores) == 0:
		return errors.New("give --data or --store")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("give both --tls-cert and --tls-key")
	case c.Memory < leastMemory:
		return fmt.Errorf("--memory must be at least %dMiB", leastMemory>>20)
	case c.BodyTimeout < 0 || c.StopTimeout < 0 || c.Enrich.Refresh < 0 || c.ArchiveEvery < 0:
		return errors.New("a time limit or interval cannot be negative")
	}
	_, err := c.namedBlobs()
	_, _, badFollow := c.followed()
	return cmp.Or(
		err, badFollow, c.validateOTLP(), c.IPC.validate(), c.Inventories.validate(), c.Watches.validate(),
		c.Tokens.validate(!cleartext.IsLoopback(c.Listen)), c.validateListenersTLS(), c.validateSecretsSent(),
	)
}

func (c Config) clustered() bool { return c.Network.Consul != "" }
