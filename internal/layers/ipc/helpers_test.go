package ipc_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/messages"
)

// noon is the start of a window, in Unix seconds.
const noon = 1_767_268_800

var builtin = sync.OnceValue(mapping.Builtin)

func collect() *ipc.Collector { return ipc.NewCatalog(builtin()).Collect(ipc.Rules{}) }

// windows returns the calls of each window, as a run over files or as a server counts them.
func windows(t require.TestingT, c *ipc.Collector, whole bool) map[topology.Window]calls.Table {
	store := counters.New(whole)
	tables := map[topology.Window]calls.Table{}
	for place, part := range c.Parts {
		require.NoError(t, store.Add(place.Window, nil, part))
		store.NewSightings(place.Window)
	}
	readLog := func(w topology.Window, visit func(*messages.Samples) error) error {
		return visit(cmp.Or(c.Parts[ipc.Place{Window: w}], &messages.Samples{}))
	}
	for place := range c.Parts {
		require.NoError(t, store.BridgeGaps(place.Window, readLog))
		tables[place.Window] = store.Calls(place.Window)
	}
	return tables
}

func read(tables ...calls.Table) []calls.Edge {
	all := calls.Table{}
	written := func(end topology.Endpoint) topology.Endpoint {
		return calls.Node(end.Kind(), cmp.Or(calls.ParseMention(end.Name()).Name, "localhost"))
	}
	for _, table := range tables {
		for key, stats := range table {
			key.Caller = written(key.Caller)
			key.Callee = written(key.Callee)
			if !key.Settled(0) {
				all.At(key).Merge(stats)
			}
		}
	}
	return all.Read()
}

func edges(t require.TestingT, c *ipc.Collector, whole bool) []calls.Edge {
	return read(slices.Collect(maps.Values(windows(t, c, whole)))...)
}

// brief gives each edge as "caller>callee requests/errors".
func brief(edges []calls.Edge) string {
	var lines []string
	for _, e := range edges {
		lines = append(lines, fmt.Sprintf("%s>%s %d/%d", e.Source, e.Target, e.Requests, e.Errors))
	}
	return strings.Join(lines, ", ")
}

func readInto(c *ipc.Collector, text string) error {
	format := decode.Recognise([]byte(text))
	if format == "" {
		return errors.New("not recognised")
	}
	return decode.File(format, strings.NewReader(text), decode.MaxDocument, c, func() error { return nil })
}

func file(t require.TestingT, text string) *ipc.Collector {
	c := collect()
	require.NoError(t, readInto(c, text))
	return c
}
