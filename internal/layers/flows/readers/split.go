package readers

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Split cuts an input into chunks of whole records, which need r no longer. It stops at the first error of yield, and
// returns that unchanged. Its own errors start with the name; the records before such an error have been yielded.
func Split(name string, r io.Reader, opts Options, yield func(flow.Chunk) error) error {
	s := splitter{name: name, yield: yield, growing: opts.Growing}
	return s.finish(s.split(r, opts))
}

func (s *splitter) finish(err error) error {
	if s.buffer != nil {
		buffers.Put(s.buffer)
	}
	if s.refusal != nil {
		return s.refusal
	}
	return named(s.name, err)
}

type splitter struct {
	name    string
	yield   func(flow.Chunk) error
	refusal error // from yield
	message bool  // the input is known to be whole
	growing bool  // see Options
	// rewrite, if set, takes the pieces in place of yield.
	rewrite func(parser format.Parser, piece []byte) error

	content      io.Reader
	decompressed bool
	ended        error // io.EOF, or why content cannot be read further
	buffer       *buffer
	data         []byte // what has been read and not yielded: in buffer after fill, in carry after a piece
	carry        []byte
	read         int   // bytes of content
	lines        int64 // before data
}

func (s *splitter) split(r io.Reader, opts Options) error {
	formats, err := opts.formats()
	if err != nil {
		return err
	}
	file := randomAccess(r)
	unpack := take[unpacker](&unpackers)
	defer unpackers.Put(unpack)
	if s.content, err = unpack.content(r, opts.MaxBytes); err != nil {
		return err
	}
	s.decompressed = unpack.layers > 0
	s.fill()
	if s.ended != nil && blank(s.data) {
		return s.failure()
	}
	if other := opts.otherFormat(s.data); other != "" {
		if s.ended != nil {
			s.content = ended{s.ended}
		}
		return opts.divert(s.name, other, s.data, s.content)
	}
	reading, err := s.recognise(formats)
	switch {
	case err != nil && s.failure() != nil:
		return s.failure()
	case err != nil:
		return err
	case reading.Container != nil:
		return s.splitContainer(reading.Container, file, opts)
	default:
		return s.splitStream(reading)
	}
}

func (s *splitter) recognise(formats []format.Format) (format.Reading, error) {
	scratch := take[format.Batch](&batches)
	defer batches.Put(scratch)
	reading, err := recognise(formats, s.data, scratch)
	if err != nil && s.shortenLine() {
		if text, _ := recognise(formats, s.data, scratch); text.LineBased {
			text.Preamble = 0 // the long line is no title
			return text, nil
		}
	}
	return reading, err
}

// shortenLine drops most of the first line of data if it is too long, leaving it so, and reports whether it was.
func (s *splitter) shortenLine() bool {
	const kept = row.MaxSize + 8
	if len(s.data) <= kept || bytes.IndexByte(s.data[:kept], '\n') >= 0 {
		return false
	}
	for found := false; !found; s.fill() {
		end := bytes.IndexByte(s.data, '\n')
		found = end >= 0 || s.ended != nil
		if end < 0 {
			end = len(s.data)
		}
		s.data = append(s.data[:kept], s.data[end:]...)
	}
	return true
}

// fill moves data to the start of the buffer, and reads until the buffer is full or the content ends.
func (s *splitter) fill() {
	if s.buffer == nil {
		// Taken only now, so that it is one that this core has just used.
		s.buffer = take[buffer](&buffers)
	}
	// The kernel copies twenty times faster on some processors when a byte keeps its place within a page.
	room := s.buffer[(s.read-len(s.data))%pageSize:]
	size := copy(room, s.data)
	for size < chunkSize && s.ended == nil {
		var n int
		n, s.ended = s.content.Read(room[size:chunkSize])
		size += n
		s.read += n
	}
	s.data = room[:size]
}

func (s *splitter) failure() error {
	if s.ended == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		return nil
	}
	return s.ended
}

func (s *splitter) emit(part format.Part, lines int64) error {
	s.refusal = s.yield(&chunk{input: s.name, linesBefore: s.lines, part: part, decompressed: s.decompressed})
	s.lines += lines
	return s.refusal
}

func (s *splitter) splitStream(reading format.Reading) error {
	s.lines = int64(bytes.Count(s.data[:reading.Preamble], []byte{'\n'}))
	s.data = s.data[reading.Preamble:]
	for parser := reading.Parser; ; s.fill() {
		piece, err := parser.Cut(s.data, s.ended != nil && s.failure() == nil)
		if piece.Size > 0 {
			err = errors.Join(err, s.emitPiece(parser, piece))
			parser = piece.Next
		} else if err == nil && len(s.data) == chunkSize {
			if reading.LineBased && s.shortenLine() {
				continue
			}
			err = fmt.Errorf("%w: record %d is over %d KiB", ErrTooLarge, s.lines+1, chunkSize>>10)
		}
		if err != nil {
			return err
		}
		if s.ended != nil {
			return s.failure()
		}
	}
}

// emitPiece gives the buffer away with the piece, and carries the rest of data over.
func (s *splitter) emitPiece(parser format.Parser, piece format.Piece) error {
	owned := s.buffer
	records := s.data[:piece.Size]
	s.carry = append(s.carry[:0], s.data[piece.Size:]...)
	s.data = s.carry
	if s.rewrite != nil {
		return s.rewrite(parser, records)
	}
	s.buffer = nil
	mayBeCut := s.growing || !s.message && EndsWithBlock(int64(s.read))
	return s.emit(func(out *format.Batch) error {
		out.MayBeCut = mayBeCut
		parser.Parse(records, out)
		buffers.Put(owned)
		return nil
	}, piece.Lines)
}
