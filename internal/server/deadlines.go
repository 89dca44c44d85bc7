package server

import (
	"errors"
	"io"
	"net/http"
	"time"
)

// silenceTimeout is the longest pause within a body.
const silenceTimeout = 30 * time.Second

// timeBodies limits the time that a body takes to arrive, and each write of an answer to be taken. The timeouts of
// http.Server would also end streams of events.
func timeBodies(limit time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			original := r.Body
			defer func() { r.Body = original }() // net/http looks at it to decide whether the connection is reusable
			body := &timedBody{ReadCloser: original, connection: http.NewResponseController(w), end: time.Now().Add(limit)}
			body.extend()
			r.Body = body
		}
		next.ServeHTTP(timedWriter{w, limit}, r)
	})
}

type timedWriter struct {
	http.ResponseWriter
	limit time.Duration
}

func (w timedWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.limit)) // as in extend
	return w.ResponseWriter.Write(p)
}

// Unwrap lets http.ResponseController flush.
func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	end        time.Time
}

func (b *timedBody) extend() {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(silenceTimeout, time.Until(b.end)))) // only a closed connection refuses
}

func (b *timedBody) Read(p []byte) (int, error) {
	b.extend()
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		_ = b.connection.SetReadDeadline(time.Time{})
	}
	return n, err
}
