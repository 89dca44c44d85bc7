package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"
)

// keptBuffer is the largest buffer that is used again.
const keptBuffer = 8 << 20

var (
	spareBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	spareGzips   = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// BorrowBuffer returns an empty buffer for a body. Nothing in it may be used after giveBack.
func BorrowBuffer() (buffer *bytes.Buffer, giveBack func()) {
	buffer, _ = spareBuffers.Get().(*bytes.Buffer)
	return buffer, func() {
		buffer.Reset()
		if buffer.Cap() <= keptBuffer {
			spareBuffers.Put(buffer)
		}
	}
}

// metered takes from the receiver's budget as bytes arrive, so that a slow sender holds only what it has sent.
type metered struct {
	io.Reader
	budget *semaphore.Weighted
	taken  int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.taken+int64(n) > MaxBody {
		return 0, errTooLarge
	}
	if !m.budget.TryAcquire(int64(n)) {
		return 0, ErrBusy
	}
	m.taken += int64(n)
	return n, err
}

// exportBody reads and decompresses the body, and exports it.
func (r *Receiver) exportBody(in *http.Request, export Export, json bool) (Partial, error) {
	if in.ContentLength > MaxBody {
		return Partial{}, errTooLarge
	}
	body := &metered{Reader: in.Body, budget: r.buffers}
	defer func() { r.buffers.Release(body.taken) }()
	switch encoding := strings.ToLower(in.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		plain, _ := spareGzips.Get().(*gzip.Reader)
		defer spareGzips.Put(plain)
		if err := plain.Reset(io.LimitReader(in.Body, MaxBody)); errors.Is(err, io.EOF) {
			return Partial{}, nil
		} else if err != nil {
			return Partial{}, fmt.Errorf("read the body: %w", err)
		}
		body.Reader = plain
	default:
		return Partial{}, fmt.Errorf("%w Content-Encoding %q: use gzip or none", errUnsupported, encoding)
	}
	buffer, giveBack := BorrowBuffer()
	defer giveBack()
	if _, err := buffer.ReadFrom(body); err != nil {
		return Partial{}, fmt.Errorf("read the body: %w", err)
	}
	return r.export(in.Context(), export, Request{Body: buffer.Bytes(), JSON: json})
}
