package compactor

import (
	"context"
	"fmt"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// The most that one step reads, which bounds its memory, and what it loses to a late record.
const (
	bytesAtOnce = 4 << 20
	scansAtOnce = 512
	pageSize    = 1024
)

// uncompactedNode is some of one node's sheets, and the ranges of keys that hold just those.
type uncompactedNode struct {
	node   string
	sheets []rollup.Sheet
	keys   []sinks.Range
}

// fold moves uncompacted sheets into blocks, and returns where to go on, or nil at the end of the partition.
func (c *step) fold(ctx context.Context) (next []byte, err error) {
	home := layout.Sheets(c.layer, c.partition)
	if err := c.reserve(ctx, home.Namespace); err != nil {
		return nil, err
	}
	nodes, next, err := c.collect(ctx, home)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", home.Namespace, err)
	}
	var writes []*messages.Write
	for _, uncompacted := range nodes {
		stored, err := c.env.Blocks.Fetch(ctx, c.layer, uncompacted.node, rollup.FoldNeeds(uncompacted.sheets))
		if err != nil {
			return nil, err
		}
		changed, err := rollup.Fold(c.layer, stored, uncompacted.sheets)
		if err != nil {
			return nil, fmt.Errorf("the blocks of %q: %w", uncompacted.node, err)
		}
		for unit, block := range changed {
			writes = append(writes, layout.Block(c.layer, uncompacted.node, unit).Put(block))
		}
		for _, keys := range uncompacted.keys {
			writes = append(writes, home.Delete(keys))
		}
		c.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(uncompacted.sheets)))
	}
	return next, c.replace(ctx, writes...)
}

// collect skips over the busy sheets, which are most of them when only a late record is to be folded.
func (c *step) collect(ctx context.Context, home layout.Location) (nodes []*uncompactedNode, next []byte, err error) {
	busy := rollup.DecodeRuns(c.Busy)
	rest := sinks.Prefix(home.Key)
	if c.From != nil {
		rest.From = c.From
	}
	scan := func(keys sinks.Range, limit int) (sinks.Page, error) {
		return c.env.Store.Scan(ctx, home.Namespace, layout.ID(c.partition), keys, limit)
	}
	for bytes, scans := 0, 0; bytes < bytesAtOnce && scans < scansAtOnce; scans++ {
		first, err := scan(rest, 1)
		if err != nil || len(first.Entries) == 0 {
			return nodes, first.Next, err
		}
		node, w, _ := layout.SheetOf(first.Entries[0].Key)
		onwards := topology.Range{From: w, To: topology.LastWindow + 1}
		free := rollup.Runs{onwards}.Without(busy)
		if len(free) == 0 || free[0].From != w {
			rest.From = layout.Sheet(c.layer, node, busy.Within(onwards)[0].To, "").Key
			continue
		}
		keys := sinks.Range{From: first.Entries[0].Key, To: layout.Sheet(c.layer, node, free[0].To, "").Key}
		page, err := scan(keys, pageSize)
		if err != nil {
			return nil, nil, err
		}
		if page.Next != nil {
			keys.To = page.Next
		}
		if len(nodes) == 0 || nodes[len(nodes)-1].node != node {
			nodes = append(nodes, &uncompactedNode{node: node})
		}
		bytes += nodes[len(nodes)-1].add(keys, page.Entries)
		rest.From = keys.To
	}
	return nodes, rest.From, nil
}

func (l *uncompactedNode) add(keys sinks.Range, entries []sinks.Entry) (bytes int) {
	l.keys = append(l.keys, keys)
	for _, entry := range entries {
		_, sheet := blocks.UncompactedSheet(entry)
		l.sheets = append(l.sheets, sheet)
		bytes += len(entry.Value)
	}
	return bytes
}
