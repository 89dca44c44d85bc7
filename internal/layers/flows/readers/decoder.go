package readers

import (
	"bytes"
	"cmp"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// maxMessage limits a decompressed message, which is held in memory, where Options.MaxBytes does not.
const maxMessage = 256 << 20

// Decoder reads whole messages, one after another. What it gives for one never depends on those before.
// One goroutine uses it at a time.
type Decoder struct {
	options  Options
	formats  []format.Format
	invalid  error
	maxBytes int64

	out      format.Batch
	unpacker unpacker
	packed   bytes.Reader
	unpacked bytes.Buffer
	// recent read the last message that was bare lines. It is tried first on a message of one line.
	recent format.Parser
	trial  trialSink
}

// NewDecoder returns a decoder. If the options are invalid, Decode says so.
func NewDecoder(opts Options) *Decoder {
	formats, err := opts.formats()
	return &Decoder{options: opts, formats: formats, invalid: err, maxBytes: cmp.Or(opts.MaxBytes, maxMessage)}
}

// Decode gives the records of a message to the sink. It neither changes nor keeps the message.
func (d *Decoder) Decode(name string, message []byte, sink flow.Sink) error {
	if d.invalid != nil {
		return d.invalid
	}
	content, err := d.content(message)
	if err != nil || d.decodeLikeRecent(name, content, sink) || blank(content) {
		return named(name, err)
	}
	reading, other, err := d.recognise(content)
	if other != "" {
		return named(name, d.options.divert(name, other, content, ended{io.EOF}))
	}
	if err != nil {
		return named(name, err)
	}
	if reading.Bare {
		d.recent = reading.Parser
	}
	d.out.Begin(name, int64(bytes.Count(content[:reading.Preamble], []byte{'\n'})), sink)
	defer d.out.Flush()
	if reading.Container != nil {
		return named(name, reading.Container(inMemory(content), d.maxBytes, func(part format.Part, _ int64) error {
			return part(&d.out)
		}))
	}
	content = content[reading.Preamble:]
	piece, err := reading.Parser.Cut(content, true)
	reading.Parser.Parse(content[:piece.Size], &d.out)
	return named(name, err)
}

// recognise asks first where a no is cheap. The other formats search all of a JSON message for their marks, and the
// tables of flows try each line of anything else as a header.
func (d *Decoder) recognise(content []byte) (reading format.Reading, other string, err error) {
	if content[0] != '{' && content[0] != '[' {
		if other = d.options.otherFormat(content); other != "" {
			return reading, other, nil
		}
	}
	if reading, err = recognise(d.formats, content, &d.out); err != nil {
		other = d.options.otherFormat(content)
	}
	return reading, other, err
}

func (d *Decoder) content(message []byte) ([]byte, error) {
	if !Packed(message) {
		if int64(len(message)) > d.maxBytes {
			return nil, tooLarge(d.maxBytes)
		}
		return message[:len(message):len(message)], nil // parsers read up to the capacity
	}
	d.packed.Reset(message)
	content, err := d.unpacker.content(&d.packed, d.maxBytes)
	if err != nil {
		return nil, err
	}
	d.unpacked.Reset()
	if d.unpacked.Cap() > 4*chunkSize {
		d.unpacked = bytes.Buffer{}
	}
	_, err = d.unpacked.ReadFrom(content)
	return d.unpacked.Bytes(), err
}

// decodeLikeRecent reports whether the content was one well-formed line. If not, the sink has been given nothing.
func (d *Decoder) decodeLikeRecent(name string, content []byte, sink flow.Sink) bool {
	if d.recent == nil || len(content) == 0 || bytes.IndexByte(content[:len(content)-1], '\n') >= 0 {
		return false
	}
	d.trial = trialSink{sink: sink}
	d.out.Begin(name, 0, &d.trial)
	d.recent.Parse(content, &d.out)
	d.out.Flush()
	return d.trial.passed
}

// trialSink passes on everything but malformed records.
type trialSink struct {
	sink   flow.Sink
	passed bool
}

func (t *trialSink) Accept(records []flow.Record) {
	t.passed = true
	t.sink.Accept(records)
}

func (t *trialSink) Skip(skip flow.Skip) {
	if t.passed = skip.Reason != flow.Malformed; t.passed {
		t.sink.Skip(skip)
	}
}
