package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// row is the schema. Its order is that of the column numbers below.
type row struct {
	format1Row
	Context []byte `parquet:"context,dict"`
}

type format1Row struct {
	TraceID  [16]byte `parquet:"trace_id,plain,snappy"`
	SpanID   uint64   `parquet:"span_id"`
	ParentID uint64   `parquet:"parent_span_id"`
	Start    int64    `parquet:"start,timestamp(microsecond),delta"`
	Duration int64    `parquet:"duration_us,delta"`
	Instance uint32   `parquet:"instance,delta"`

	Service  string  `parquet:"service,dict"`
	Name     string  `parquet:"name,dict"`
	Kind     string  `parquet:"kind,dict"`
	Endpoint string  `parquet:"endpoint,dict"`
	Peer     string  `parquet:"peer,dict"`
	Protocol string  `parquet:"protocol,dict"`
	Error    bool    `parquet:"error"`
	Weight   float64 `parquet:"weight,dict"`
	// Traits is the flags, and above them the kind of peer.
	Traits int32 `parquet:"traits,dict"`
}

const (
	traceColumn = iota
	idColumn
	parentColumn
	startColumn
	durationColumn
	instanceColumn
	// shapeColumns is the first of those that come from the shape.
	shapeColumns
	columns = shapeColumns + 10
)

// rowsAtOnce keeps the spans and the values of a column in a core's cache.
const rowsAtOnce = 1024

var schema, format1Schema = parquet.SchemaOf(row{}), parquet.SchemaOf(format1Row{})

// shapeValuesOf returns, for each column, the value of each shape.
func shapeValuesOf(shapes *traces.Shapes) (known [columns - shapeColumns][]parquet.Value) {
	for number := range uint32(shapes.Len()) {
		for column, value := range valuesOf(shapes.At(number)) {
			known[column] = append(known[column], value)
		}
	}
	return known
}

func valuesOf(s *traces.Shape) []parquet.Value {
	text := func(text string) parquet.Value { return parquet.ByteArrayValue([]byte(text)) }
	return []parquet.Value{
		text(s.Service), text(s.Name), text(s.Kind.String()), text(s.Endpoint), text(s.Peer), text(s.Protocol),
		parquet.BooleanValue(s.Flags&traces.Failed != 0), parquet.DoubleValue(s.Weight), parquet.Int32Value(traitsOf(s)),
		text(s.Context),
	}
}

// traitsOf packs the flags round the peer's kind, which format 1 put in the second byte.
func traitsOf(s *traces.Shape) int32 {
	return int32(s.Flags>>8)<<16 | int32(s.PeerKind)<<8 | int32(s.Flags&0xff)
}

func flagsIn(traits int32) traces.Flags { return traces.Flags(traits>>16<<8 | traits&0xff) }

func addShape(to *traces.Shapes, v []parquet.Value) uint32 {
	var context string
	if len(v) == columns-shapeColumns {
		context = string(v[9].ByteArray())
	}
	return to.Add(traces.Shape{
		Service: string(v[0].ByteArray()), Name: string(v[1].ByteArray()), Kind: traces.KindNamed(string(v[2].ByteArray())),
		Endpoint: string(v[3].ByteArray()), Peer: string(v[4].ByteArray()), Protocol: string(v[5].ByteArray()),
		Weight: v[7].Double(), Flags: flagsIn(v[8].Int32()), PeerKind: min(traces.PeerKind(v[8].Int32()>>8), traces.PeerKinds-1),
		Context: context,
	})
}

// writerOptions keeps bounds only for the start. Every file holds nearly every other value, so they would exclude none.
func writerOptions() []parquet.WriterOption {
	options := []parquet.WriterOption{schema, parquet.DataPageStatistics(false)}
	for column, path := range schema.Columns() {
		if column != startColumn {
			options = append(options, parquet.SkipPageBounds(path...))
		}
	}
	return options
}

// encode writes by column, which spares the writer's reflection.
func encode(shapes *traces.Shapes, spans []traces.Span) ([]byte, error) {
	file := bytes.NewBuffer(make([]byte, 0, 32*len(spans)+4096))
	writer := parquet.NewWriter(file, writerOptions()...)
	known := shapeValuesOf(shapes)
	values := make([]parquet.Value, rowsAtOnce)
	ids := make([][16]byte, rowsAtOnce)
	for some := range slices.Chunk(spans, rowsAtOnce) {
		for column, to := range writer.ColumnWriters() {
			if column >= shapeColumns {
				fillByShape(values, some, known[column-shapeColumns])
			} else {
				fillBySpan(values, some, column, ids)
			}
			if _, err := to.WriteRowValues(values[:len(some)]); err != nil {
				return nil, err
			}
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func fillByShape(values []parquet.Value, spans []traces.Span, known []parquet.Value) {
	for i := range spans {
		values[i] = known[spans[i].Shape]
	}
}

// fillBySpan keeps in ids the bytes that the values of the trace column refer to.
func fillBySpan(values []parquet.Value, spans []traces.Span, column int, ids [][16]byte) {
	for i := range spans {
		switch span := &spans[i]; column {
		case traceColumn:
			ids[i] = span.Trace.Bytes()
			values[i] = parquet.FixedLenByteArrayValue(ids[i][:])
		case idColumn:
			values[i] = parquet.Int64Value(int64(span.ID))
		case parentColumn:
			values[i] = parquet.Int64Value(int64(span.Parent))
		case startColumn:
			values[i] = parquet.Int64Value(span.Start)
		case durationColumn:
			values[i] = parquet.Int64Value(span.Duration)
		default:
			values[i] = parquet.Int32Value(int32(span.Instance))
		}
	}
}

// decode is traces.Set.Decode for a file. It returns how many rows that holds.
func decode(content []byte, into *traces.Set, wanted func(traces.TraceID) bool) (_ int, err error) {
	defer blobs.CatchBadParquet(&err)
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return 0, err
	}
	if !parquet.EqualNodes(file.Schema(), schema) && !parquet.EqualNodes(file.Schema(), format1Schema) {
		return 0, fmt.Errorf("%w: the columns are not those of spans", traces.ErrDamaged)
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	for rows, total := make([]parquet.Row, rowsAtOnce), 0; ; {
		n, err := reader.ReadRows(rows)
		total += n
		for _, v := range rows[:n] {
			id := v[traceColumn].ByteArray()
			if trace := (traces.TraceID{High: binary.BigEndian.Uint64(id), Low: binary.BigEndian.Uint64(id[8:])}); wanted == nil || wanted(trace) {
				into.Spans = append(into.Spans, traces.Span{
					Trace: trace, ID: v[idColumn].Uint64(), Parent: v[parentColumn].Uint64(), Start: v[startColumn].Int64(),
					Duration: v[durationColumn].Int64(), Instance: v[instanceColumn].Uint32(), Shape: addShape(&into.Shapes, v[shapeColumns:]),
				})
			}
		}
		switch ended := errors.Is(err, io.EOF); {
		case ended && int64(total) != file.NumRows():
			return 0, fmt.Errorf("%w: it has %d of its %d rows", traces.ErrDamaged, total, file.NumRows())
		case ended:
			return total, nil
		case err != nil:
			return 0, err
		}
	}
}
