// Command bench measures svcmap beside its peers, and checks its answers against the simulator's truth.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// benchmark is one thing to measure. A new one is a file and a line here.
type benchmark struct {
	name string
	run  func(*bench) error
}

func benchmarks() []benchmark {
	return slices.Concat(readerBenchmarks(), callBenchmarks(), []benchmark{
		{"map-plain", plainVariant().compare},
		{"map-gzip", gzipVariant().compare},
		{"map-json", jsonVariant().compare},
		{"map-small", mapSmall},
		{"map-memory", mapMemory},
		{"ingest-cpu", ingestCPU},
		{"ingest-visible", ingestVisible},
		{"ingest-posts", ingestPosts},
		{"ingest-day", ingestDay},
		{"growth-edges", liveEdges().compare},
		{"growth-names", churningNames().compare},
		{"growth-addresses", unnamedAddresses().compare},
		{"steady-embedded", steadyEmbedded},
		{"steady-cluster", steadyCluster},
		{"history-size", historySize},
		{"history-queries", historyQueries},
		{"ipc-write", ipcWrite},
		{"ipc-stream", ipcStream},
		{"queries-blast", queriesBlast},
		{"queries-all", queriesAll},
		{"kafka-batched", kafkaBatched},
		{"kafka-single", kafkaSingle},
		{"kafka-cluster", kafkaCluster},
		{"traces-cpu", tracesCPU},
		{"traces-memory", tracesMemory},
		{"diagnosis", diagnosisOfAFleet},
		{"cluster-balance", clusterBalance},
		{"cluster-http", clusterHTTP},
		{"cluster-spread", clusterSpread},
		{"cluster-processes", clusterProcesses},
		{"cluster-queries", clusterQueries},
		{"fault-namespace", faultNamespace},
		{"fault-segment", faultSegment},
		{"fault-bucket", faultBucket},
		{"fault-peer", faultPeer},
		{"fault-slow", faultSlow},
		{"shared-balancer", sharedBalancer},
		{"store-operations", storeOperations},
		{"agent-cost", agentCost},
		{"table-formats", tableFormats},
		{"table-fleets", tableFleets},
	})
}

// The bounds of -edges.
const (
	defaultEdges = 50_000
	fewestEdges  = 1000
)

// bench is what all benchmarks share.
type bench struct {
	members                         string
	rows                            *regexp.Regexp
	svcmap, duckdb, sql, data       string
	runs                            int
	kafkaRecords                    int
	ingestRecords, hours, memoryMiB int
	edgeInterval                    time.Duration
	tableTime                       time.Duration
	edges                           int
	profiles                        string
	missed                          int
}

func main() {
	run := benchmarkAll
	if len(os.Args) > 1 && os.Args[1] == launcherArg {
		run = launch
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmarkAll() error {
	b := &bench{}
	flag.StringVar(&b.svcmap, "svcmap", "bin/svcmap", "the `binary` to measure")
	flag.StringVar(&b.duckdb, "duckdb", "duckdb", "DuckDB's `command`")
	flag.StringVar(&b.sql, "sql", "../shared/duckdb-flows.sql", "`file` with DuckDB's query over flows.log and inventory.csv")
	flag.StringVar(&b.data, "data", ".bench", "`folder` in which generated data is kept")
	flag.IntVar(&b.runs, "runs", 5, "runs of each command, of which the median counts")
	flag.IntVar(&b.kafkaRecords, "kafka-records", 10*million, "records to send through Kafka")
	flag.IntVar(&b.ingestRecords, "ingest-records", 10*million, "records in an hour that is sent over HTTP")
	flag.IntVar(&b.hours, "hours", 24, "hours that ingest-day stores")
	flag.IntVar(&b.memoryMiB, "memory", 1024, "the server's --memory in ingest-day, in MiB")
	flag.StringVar(&b.members, "members", "", "`URLs`, with commas, of running members with the fleet's inventory, for queries to send records to and ask")
	flag.DurationVar(&b.tableTime, "table-time", time.Hour, "how long table-fleets goes on starting fleets and queries")
	flag.IntVar(&b.edges, "edges", defaultEdges,
		"live edges in steady-* and cluster-http, -spread and -processes; growth-* scale with it")
	flag.DurationVar(&b.edgeInterval, "edge-interval", 2*time.Second,
		"time between two connections on each edge of steady traffic, which sets its rate")
	flag.StringVar(&b.profiles, "profiles", "", "`folder` for the server's CPU profiles in those benchmarks")
	rows := flag.String("rows", "", "in a table, measure only the formats or fleets that match this `pattern`")
	only := flag.String("run", "", "run only the benchmarks that match this `pattern`")
	flag.Parse()

	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if b.rows, err = regexp.Compile(*rows); err != nil {
		return err
	}
	if b.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	if b.edgeInterval <= 0 {
		return errors.New("-edge-interval must be positive")
	}
	if b.edges < fewestEdges {
		return fmt.Errorf("-edges must be at least %d", fewestEdges)
	}
	if b.svcmap, err = filepath.Abs(b.svcmap); err != nil {
		return err
	}
	if b.data, err = filepath.Abs(b.data); err != nil {
		return err
	}
	for _, benchmark := range benchmarks() {
		if !wanted.MatchString(benchmark.name) {
			continue
		}
		fmt.Printf("\n%s\n", benchmark.name)
		if err := benchmark.run(b); err != nil {
			return fmt.Errorf("%s: %w", benchmark.name, err)
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("targets missed: %d", b.missed)
	}
	return nil
}
