package main

import (
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/cleartext"
	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/server/api"
)

type serveFlags struct {
	server.Config
	topics  []string
	input   inputFlags
	ipc     ipcFlags
	history historyFlags
	log     logFlags
}

func (f *serveFlags) add(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.addAccess(flags)
	f.addStore(flags)
	f.addBlobs(flags)
	f.addFeeds(flags)
	f.addWatches(flags)
	f.history.add(flags)
	f.addStorage(flags)
	f.addLimits(flags)
	addClusterFlags(flags, &f.Network)
	addCleartextFlag(flags, &f.Cleartext)
	f.log.add(flags)
	config.Secret(flags, "kafka", "properties-url", "properties-token", "consul-token")
}

func (f *serveFlags) addStore(flags *pflag.FlagSet) {
	flags.StringVar(&f.DataDir, "data", "svcmap-data", "`folder` of the embedded store")
	flags.StringArrayVar(&f.Stores, "store", nil, "postgres:// `URL` in place of the embedded store; repeat it to spread over several databases")
	config.Secret(flags, "store")
}

func (f *serveFlags) addBlobs(flags *pflag.FlagSet) {
	flags.StringVar(&f.Blobs.URL, "blobs", "", "`folder` or s3://BUCKET[/PREFIX][?region=R][&endpoint=URL] for Parquet files (default: in --data or --store)")
	flags.StringVar(&f.Blobs.AccessKey, "blobs-access-key", "", "access `key` for the bucket")
	flags.StringVar(&f.Blobs.SecretKey, "blobs-secret-key", "", "its secret `key`")
	flags.DurationVar(&f.ArchiveEvery, "archive-every", server.DefaultArchiveEvery, "time between writes of spans to Parquet")
	config.Secret(flags, "blobs-secret-key")
}

func (f *serveFlags) addFeeds(flags *pflag.FlagSet) {
	f.addInventories(flags)
	f.addFollow(flags)
	flags.StringArrayVar(&f.topics, "kafka", nil, "topic to consume, as a `URL`: kafka://HOST:PORT[,HOST:PORT]/TOPIC?region=R; repeatable")
	flags.StringVar(&f.KafkaGroup, "kafka-group", "svcmap", "`name` of the consumer group")
	f.input.add(flags)
	f.ipc.add(flags)
}

func (f *serveFlags) addLimits(flags *pflag.FlagSet) {
	f.Memory = server.DefaultMemory
	f.Ingest.MaxBody = upload.DefaultMaxBody
	f.MaxQueryRead = api.DefaultMaxRead
	flags.Var((*config.Bytes)(&f.Memory), "memory", "memory to stay within, which sizes all caches and buffers")
	flags.Var((*config.Bytes)(&f.WriteRate), "write-rate", "most bytes a second of derived data to write to the store (default: no limit)")
	flags.Var((*config.Bytes)(&f.Ingest.MaxBody), "max-body", "largest body of a request, as sent and decompressed")
	flags.Var((*config.Bytes)(&f.MaxQueryRead), "max-query-read", "most stored traffic that one query may read")
	flags.DurationVar(&f.BodyTimeout, "body-timeout", server.DefaultBodyTimeout, "longest time for a body to arrive")
	flags.DurationVar(&f.StopTimeout, "stop-timeout", server.DefaultStopTimeout, "longest time to drain")
}

func (f *serveFlags) addAccess(flags *pflag.FlagSet) {
	flags.StringVar(&f.Listen, "listen", server.DefaultListen, "`host:port` for HTTP; port 0 picks a free one")
	flags.StringVar(&f.OTLPListen, "otlp-grpc-listen", "", "`host:port` for OTLP over gRPC, usually port 4317 (default: not served)")
	flags.StringVar(&f.Tokens.Read, "read-token", "", "`token` for queries and metrics; required off loopback")
	flags.StringVar(&f.Tokens.Ingest, "ingest-token", "", "`token` for sending records; required off loopback")
	flags.StringVar(&f.Tokens.Admin, "admin-token", "", "`token` for everything; required off loopback")
	flags.StringVar(&f.TLSCert, "tls-cert", "", "PEM `file` of the certificate for HTTPS")
	flags.StringVar(&f.TLSKey, "tls-key", "", "PEM `file` of its key")
	flags.BoolVar(&f.BehindTLSProxy, "behind-tls-proxy", false,
		"serve without TLS off loopback, because a proxy or a mesh encrypts all that comes from other machines")
	flags.StringArrayVar(&f.Hosts, "allow-host", nil, "`name` under which a proxy asks a server on loopback; repeatable")
	flags.StringArrayVar(&f.Links, "link", nil, "`NAME=URL` of a link from the web page, with placeholders such as {service}; repeatable")
	config.Secret(flags, "read-token", "ingest-token", "admin-token")
}

func addClusterFlags(flags *pflag.FlagSet, network *cluster.NetworkConfig) {
	flags.StringVar(&network.Consul, "consul", "", "`host:port` of a Consul agent, to join a cluster; requires --store")
	flags.StringVar(&network.ConsulToken, "consul-token", "", "ACL `token` for Consul")
	addTLSFlags(flags, &network.ConsulTLS, "consul", "Consul")
	flags.StringVar(&network.Name, "cluster-name", "svcmap", "`name` of the Consul service that members register as")
	flags.StringVar(&network.Listen, "cluster-listen", "", "`host:port` for other members (default: a free port on loopback)")
	flags.StringVar(&network.Advertise, "cluster-advertise", "", "`host[:port]` at which other members reach this one (default: --cluster-listen)")
	flags.DurationVar(&network.TTL, "cluster-ttl", 0, "how long a member may be silent before the others take over (default 3s)")
	addTLSFlags(flags, &network.TLS, "cluster", "other members")
}

func addCleartextFlag(flags *pflag.FlagSet, allowed *cleartext.Allowed) {
	flags.StringArrayVar((*[]string)(allowed), "allow-cleartext", nil,
		"`host` off loopback to which a token or a password may be sent without TLS; repeatable")
}

func addTLSFlags(flags *pflag.FlagSet, files *cluster.TLSFiles, prefix, peer string) {
	flags.StringVar(&files.CA, prefix+"-ca", "", "PEM `file` of the authority that vouches for "+peer)
	flags.StringVar(&files.Cert, prefix+"-cert", "", "PEM `file` of the certificate to show to "+peer)
	flags.StringVar(&files.Key, prefix+"-key", "", "PEM `file` of its key")
}

type logFlags struct{ level, format string }

func (f *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&f.format, "log-format", "text", "text or json")
}

func (f *logFlags) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, fmt.Errorf("--log-level %q is not one of debug, info, warn, error", f.level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(f.format) {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format %q is not one of text, json", f.format)
}
