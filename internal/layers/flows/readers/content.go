package readers

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// gzipLayers allows for Firehose, which can compress the envelopes that CloudWatch has compressed already.
const gzipLayers = 2

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

// unpacker holds the buffers and decompressors for one input at a time.
type unpacker struct {
	buffers [gzipLayers + 1]*bufio.Reader
	gzips   [gzipLayers]gunzip
	// layers is how many of them the last input needed.
	layers int
}

func (u *unpacker) decompress(r io.Reader) (*bufio.Reader, error) {
	for layer := 0; ; layer++ {
		if u.buffers[layer] == nil {
			u.buffers[layer] = bufio.NewReaderSize(nil, bufferSize)
		}
		buffered := u.buffers[layer]
		buffered.Reset(r)
		magic, err := buffered.Peek(2)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if layer == gzipLayers || !isGzip(magic) {
			u.layers = layer
			return buffered, nil
		}
		if err := u.gzips[layer].reader.Reset(buffered); err != nil {
			return nil, gzipError(err)
		}
		r = &u.gzips[layer]
	}
}

// content returns what r holds, decompressed, and limited to maxBytes unless that is zero. Text is in UTF-8, and its
// lines end in LF or CRLF.
func (u *unpacker) content(r io.Reader, maxBytes int64) (io.Reader, error) {
	buffered, err := u.decompress(r)
	if err != nil {
		return nil, err
	}
	r = buffered
	if maxBytes > 0 {
		r = &limited{reader: r, limit: maxBytes}
	}
	if magic, _ := buffered.Peek(2); isUTF16(magic) {
		buffered = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), bufferSize)
		r = buffered
	}
	return withLF(r, buffered), nil
}

type gunzip struct{ reader gzip.Reader }

func (g *gunzip) Read(p []byte) (int, error) {
	n, err := g.reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the gzip stream has no end", ErrTruncated)
	}
	return fmt.Errorf("cannot decompress: %w", err)
}

// limited fails with ErrTooLarge, where io.LimitReader would end in silence.
type limited struct {
	reader      io.Reader
	read, limit int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	if l.read += int64(n); l.read > l.limit {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

func tooLarge(limit int64) error { return fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit) }
