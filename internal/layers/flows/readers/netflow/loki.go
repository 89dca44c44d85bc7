package netflow

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// netObserv adds the answers of Loki, where NetObserv keeps its flows.
type netObserv struct{ *objects.Format }

// Recognise implements format.Format.
func (n netObserv) Recognise(head []byte, scratch *format.Batch) (format.Reading, error) {
	if objects.Starts(head) && bytes.Contains(head, []byte(`\"SrcAddr\"`)) && bytes.Contains(head, []byte(`"stream"`)) {
		return format.Reading{Container: n.readLoki}, nil
	}
	return n.Format.Recognise(head, scratch)
}

// readLoki yields each stream of one or more answers to a query.
func (n netObserv) readLoki(file *io.SectionReader, _ int64, yield func(format.Part, int64) error) error {
	var refusal error
	stream := func(d *jx.Decoder) error {
		labels, lines, err := readStream(d)
		if err != nil {
			return err
		}
		refusal = yield(func(out *format.Batch) error {
			for _, line := range lines {
				out.Line++
				out.Inner = withLabels(out.Inner[:0], labels, line)
				n.Shape.Decode(out.Inner, out)
			}
			return nil
		}, int64(len(lines)))
		return refusal
	}
	answer := under("data", under("result", func(d *jx.Decoder) error { return d.Arr(stream) }))
	for d := jx.Decode(withoutBOM(file), format.HeadSize); d.Next() != jx.Invalid; {
		switch err := answer(d); {
		case refusal != nil:
			return refusal
		case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
			return fmt.Errorf("%w: the JSON has no end", format.ErrTruncated)
		case err != nil:
			return fmt.Errorf("not an answer of Loki: %.200s", err.Error()) // it names each level of nesting
		}
	}
	return nil
}

func withoutBOM(file *io.SectionReader) io.Reader {
	var start [len(format.BOM)]byte
	if n, _ := file.ReadAt(start[:], 0); string(start[:n]) == format.BOM {
		return io.NewSectionReader(file, int64(n), file.Size())
	}
	return file
}

// under reads one member of an object.
func under(key string, read func(*jx.Decoder) error) func(*jx.Decoder) error {
	return func(d *jx.Decoder) error {
		return d.ObjBytes(func(d *jx.Decoder, found []byte) error {
			if string(found) == key {
				return read(d)
			}
			return d.Skip()
		})
	}
}

func readStream(d *jx.Decoder) (labels []byte, lines [][]byte, err error) {
	entry := func(d *jx.Decoder) error {
		position := 0
		return d.Arr(func(d *jx.Decoder) error {
			position++
			if position != 2 { // the line follows its time
				return d.Skip()
			}
			line, err := d.StrAppend(nil)
			lines = append(lines, line)
			return err
		})
	}
	err = d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "stream":
			labels, err = d.RawAppend(nil)
			return err
		case "values":
			return d.Arr(entry)
		}
		return d.Skip()
	})
	return labels, lines, err
}

// labelsKey holds the fields that Loki keeps as the labels of a stream.
const labelsKey = "stream"

func withLabels(to, labels, line []byte) []byte {
	members, isObject := bytes.CutPrefix(line, []byte("{"))
	if !isObject || labels == nil || len(labels) > row.MaxSize {
		return append(to, line...)
	}
	return fmt.Appendf(to, `{"%s":%s,%s`, labelsKey, labels, members)
}
