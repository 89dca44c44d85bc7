package layout

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// SpanArchives is the namespace that says which spans are in Parquet.
const SpanArchives = "trace_archive"

// Pairer names the actor that pairs a shard's traces. They cross windows, so that of window 0 takes them all.
func Pairer(shard uint32) *messages.WindowShard {
	return &messages.WindowShard{Layer: uint32(calls.Trace), Shard: shard}
}

// All that a pairer keeps is in one partition, so that a round's changes are one write.
func ofPairer(shard uint32, tag byte, n uint32) Location {
	at := State(Pairer(shard))
	at.Key = number(append(at.Key, tag), n)
	return at
}

// SpanTotals is where a pairer keeps what its spans show of a window. Each round may add a change after it.
func SpanTotals(shard uint32, w topology.Window) Location { return ofPairer(shard, 't', uint32(w)) }

// SpanBlock is where a pairer keeps a block of spans.
func SpanBlock(shard, block uint32) Location { return ofPairer(shard, 'b', block) }

// SpanKeys is the prefix of the lists that say which blocks hold the traces of a bucket of time.
func SpanKeys(shard, bucket uint32) Location { return ofPairer(shard, 'k', bucket) }

// SpanArchive is where a shard's progress into Parquet is kept.
func SpanArchive(shard uint32) Location { return Location{SpanArchives, int(shard), []byte{'a'}} }
