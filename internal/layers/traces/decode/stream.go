package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// MaxDocument is the most bytes of a JSON document, which is held in memory.
const MaxDocument = 512 << 20

// headSize is how much of an input is looked at to tell how it is framed.
const headSize = 16 << 10

// Stream reads a file. After an error, the spans before it are in the set.
func (d *Decoder) Stream(name string, json bool, content io.Reader) error {
	d.input = name
	d.position = 0
	d.line = 0
	if d.reader == nil {
		d.reader = bufio.NewReaderSize(nil, headSize)
	}
	d.reader.Reset(content)
	defer d.reader.Reset(nil)
	head, _ := d.reader.Peek(headSize) // a failure comes again
	switch {
	case json:
		return d.lines()
	case framed(head):
		return d.parts(d.frameSize, d.request)
	case holdsLogs(head):
		d.passOver(Logs)
		return nil
	}
	return d.parts(d.fieldSize, d.resources)
}

func (d *Decoder) frameSize() (uint64, error) {
	var size [4]byte
	_, err := io.ReadFull(d.reader, size[:])
	return uint64(binary.BigEndian.Uint32(size[:])), err
}

// fieldSize serves one request, and also many that were joined, since those make one.
func (d *Decoder) fieldSize() (uint64, error) {
	tag, err := d.reader.ReadByte()
	if err != nil {
		return 0, err
	}
	if tag != requestResources {
		return 0, wire.ErrDamaged
	}
	size, err := binary.ReadUvarint(d.reader)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return size, err
}

func (d *Decoder) parts(sizeOfNext func() (uint64, error), read func([]byte) error) error {
	for {
		size, err := sizeOfNext()
		if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
			return nil
		}
		if err == nil && size > MaxMessage {
			return fmt.Errorf("%w: a message is over %d MiB", format.ErrTooLarge, MaxMessage>>20)
		}
		if err == nil {
			d.buffer = slices.Grow(d.buffer[:0], int(size))[:size]
			_, err = io.ReadFull(d.reader, d.buffer)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: after span %d", format.ErrTruncated, d.position)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(read(d.buffer), d.pause()); err != nil {
			return err
		}
	}
}

// lines reads JSON lines one by one, so that a bad one loses no other. If the first is no whole value, it reads one text.
func (d *Decoder) lines() (end error) {
	for begun := false; end == nil; {
		d.line++
		if end = d.readLine(d.buffer[:0]); end != nil && end != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
			return end
		}
		line := bytes.TrimSpace(bytes.TrimPrefix(d.buffer, []byte(bom)))
		if !begun && len(line) > 0 && jx.DecodeBytes(line).Skip() != nil {
			return d.text(end)
		}
		begun = begun || len(line) > 0
		if err := d.oneLine(line); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) oneLine(line []byte) error {
	const pauseEvery = 64
	if d.likeLast(line) {
		if d.line%pauseEvery == 0 {
			return d.pause()
		}
		return nil
	}
	d.lone = ""
	err := d.documents(line)
	if errors.Is(err, errSyntax) || errors.Is(err, errNoSpans) {
		d.malformed(err)
		return nil
	}
	return errors.Join(err, d.pause())
}

func (d *Decoder) text(end error) error {
	firstLine := d.line
	for d.line = 0; end == nil; {
		end = d.readLine(d.buffer)
	}
	if end != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		return end
	}
	text := bytes.TrimPrefix(d.buffer, []byte(bom))
	err := d.documents(text)
	if _, rest, _ := bytes.Cut(text, []byte("\n")); d.position > 0 || !errors.Is(err, errSyntax) || !startsWithLine(rest) {
		return err
	}
	// They are lines after all, and the first is cut.
	d.line = firstLine - 1
	err = nil
	for line := range bytes.Lines(text) {
		d.line++
		if err == nil {
			err = d.oneLine(line)
		}
	}
	return err
}

// startsWithLine reports whether the first line is a whole document of spans, with no indentation.
func startsWithLine(text []byte) bool {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return Recognise(line) != "" && (line[0] == '{' || line[0] == '[') && jx.Valid(line)
}

// readLine leaves in the buffer what came before, and the next line.
func (d *Decoder) readLine(before []byte) error {
	limit := cmp.Or(d.DocumentLimit, MaxDocument)
	for d.buffer = before; len(d.buffer) <= limit; {
		part, err := d.reader.ReadSlice('\n')
		d.buffer = append(d.buffer, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return fmt.Errorf("%w: a JSON document is over %d MiB; write one for each line", format.ErrTooLarge, limit>>20)
}
