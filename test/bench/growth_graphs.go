package main

import (
	"bytes"
	"fmt"
	"time"
)

// clientPorts keeps the port of each record's caller in the range that systems hand out.
const (
	firstClientPort = 32768
	clientPorts     = 28000
)

// graph has a record for each edge, all in one window.
type graph struct {
	inventory []byte
	// edge gives the nth edge. Those past the graph's size are new. Records that differ in repeat are not the same.
	edge func(n, repeat int) probe
}

func (g graph) records(size int) (all []byte) {
	for n := range size {
		all = append(all, g.edge(n, 0).record...)
	}
	return all
}

// growth is a way for a graph to be large.
type growth struct {
	name, unit string
	// size is the smaller graph's edges, when -edges has its default.
	size  int
	graph func(size int, window time.Time) graph
	// oneRequest sends the whole graph at once, in gzip.
	oneRequest bool
}

func liveEdges() growth {
	return growth{name: "edges", unit: "live edges", size: defaultEdges, graph: namedServices}
}

func churningNames() growth {
	return growth{name: "names", unit: "churning names", size: 20_000, graph: shortLivedJobs}
}

func unnamedAddresses() growth {
	return growth{name: "addresses", unit: "unnamed addresses", size: defaultEdges, graph: sweep, oneRequest: true}
}

// namedServices are in the inventory, and each calls ten others.
func namedServices(size int, window time.Time) graph {
	services := size / 10
	name := func(service int) string { return fmt.Sprint("service-", service) }
	inventory := bytes.NewBufferString("address,service\n")
	for service := range services {
		fmt.Fprintf(inventory, "%s,%s\n", privateAddress(service+1), name(service))
	}
	edge := func(n, repeat int) probe {
		caller := n % services
		callee := (caller + 1 + 7*(n/services)) % services
		port := firstClientPort + (n+repeat)%clientPorts
		record := awsLine(privateAddress(caller+1), privateAddress(callee+1), port, secondOf(window, n))
		return probe{record: record, source: name(caller), target: name(callee)}
	}
	return graph{inventory: inventory.Bytes(), edge: edge}
}

// shortLivedJobs each have a name of their own, which only their one record gives, and call one of 20 databases.
func shortLivedJobs(_ int, window time.Time) graph {
	const (
		databases = 20
		format    = `{"time":%d,"src":%q,"dst":%q,"src_port":%d,"dst_port":5432,"protocol":6,"bytes":100,"packets":1,` +
			`"src_name":%q,"dst_name":%q}` + "\n"
	)
	edge := func(n, repeat int) probe {
		job := fmt.Sprintf("job-%08x", uint32(n)*2654435761)
		database := fmt.Sprint("database-", n%databases)
		port := firstClientPort + (n+repeat)%clientPorts
		record := fmt.Appendf(nil, format,
			secondOf(window, n).Unix(), privateAddress(256+n), privateAddress(1+n%databases), port, job, database)
		return probe{record: record, source: job, target: database}
	}
	return graph{edge: edge}
}

// sweep has one scanner try one private address after another.
func sweep(_ int, window time.Time) graph {
	const scanner = "172.16.0.1"
	edge := func(n, repeat int) probe {
		target := privateAddress(n + 1)
		record := awsLine(scanner, target, firstClientPort+(n+repeat)%clientPorts, window)
		return probe{record: record, source: scanner, target: target, busySource: true}
	}
	return graph{edge: edge}
}

func secondOf(window time.Time, n int) time.Time {
	return window.Add(time.Duration(n%240) * time.Second)
}
