package format

import (
	"cmp"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

const batchSize = 128

// Batch collects what a parser decodes for a sink, and holds the memory that parsers reuse.
type Batch struct {
	// Row is the record being decoded.
	Row row.Row
	// Line is the number of that record's line.
	Line int64
	// MayBeCut says that a last line with no newline may be incomplete.
	MayBeCut bool
	// EnvelopeTime is the Unix time of the event that wraps the record, while there is one.
	EnvelopeTime int64
	// Inner is room for a record taken out of its envelope, which Row no longer holds once it is split again.
	Inner []byte

	input   string
	sink    flow.Sink
	records [batchSize]flow.Record
	count   uint
	joined  []byte
	verdict verdict
	labels  *labelCache
	// labelled is set if some record may have a stand-in for its labels.
	labelled bool
}

// Begin directs the batch to a sink. The first record will be on the line after the given one.
func (b *Batch) Begin(input string, line int64, sink flow.Sink) {
	b.input = input
	b.Line = line
	b.sink = sink
	b.count = 0
	b.MayBeCut = false
}

// Next returns a zero record to fill in. It counts only once it is kept.
func (b *Batch) Next() *flow.Record {
	record := &b.records[b.count%batchSize]
	*record = flow.Record{}
	b.joined = b.joined[:0]
	return record
}

// Keep accepts the record that Next returned.
func (b *Batch) Keep() {
	b.count++
	if b.count == batchSize {
		b.Flush()
	}
}

// KeepRow accepts the record that Next returned, unless Row has a fault or its src or dst column gave no address.
func (b *Batch) KeepRow(src, dst row.Column) {
	switch record := &b.records[b.count%batchSize]; {
	case !record.Src.IsValid():
		b.Row.Fail(src, row.WantAddress)
	case !record.Dst.IsValid():
		b.Row.Fail(dst, row.WantAddress)
	case !b.Row.Failed():
		b.Keep()
	}
}

// Flush hands the kept records to the sink.
func (b *Batch) Flush() {
	if b.count > 0 {
		if b.labelled {
			b.labels.share(b.records[:b.count])
			b.labelled = false
		}
		b.sink.Accept(b.records[:b.count])
		b.count = 0
	}
}

// Skip reports a well-formed record that describes no traffic.
func (b *Batch) Skip(reason flow.Reason, start int64) {
	b.sink.Skip(flow.Skip{Reason: reason, Input: b.input, Line: b.Line, Start: start})
}

// Status reports what an agent says of itself.
func (b *Batch) Status(status *flow.AgentStatus, start int64) {
	b.sink.Skip(flow.Skip{Reason: flow.NoData, Input: b.input, Line: b.Line, Start: start, Agent: status})
}

// SkipRow is Skip, unless Row has a fault.
func (b *Batch) SkipRow(reason flow.Reason, start int64) {
	if !b.Row.Failed() {
		b.Skip(reason, start)
	}
}

// Malformed reports a record that cannot be read.
func (b *Batch) Malformed(detail string) {
	b.sink.Skip(flow.Skip{Reason: flow.Malformed, Input: b.input, Line: b.Line, Detail: detail})
}

// Try parses records, discarding them, and reports whether any is well-formed, and the first fault.
func (b *Batch) Try(parser Parser, records []byte) (fault string, ok bool) {
	b.verdict = verdict{}
	b.Begin("", 0, &b.verdict)
	piece, _ := parser.Cut(records, true) // they may well end within a record
	parser.Parse(records[:piece.Size], b)
	b.Flush()
	return b.verdict.fault, b.verdict.wellFormed
}

type verdict struct {
	fault      string
	wellFormed bool
}

func (v *verdict) Accept([]flow.Record) { v.wellFormed = true }

func (v *verdict) Skip(skip flow.Skip) {
	v.fault = cmp.Or(v.fault, skip.Detail)
	v.wellFormed = v.wellFormed || skip.Reason != flow.Malformed
}
