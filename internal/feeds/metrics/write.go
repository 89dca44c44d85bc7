package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
)

// WritePath is the route of Prometheus remote write.
const WritePath = "/api/v1/write"

var (
	errUnsupported = errors.New("want Content-Type application/x-protobuf, with proto=prometheus.WriteRequest or " +
		"io.prometheus.write.v2.Request, and Content-Encoding snappy")
	errTooLarge = fmt.Errorf("the body is over %d MiB", maxBody>>20)
)

// RemoteWrite serves versions 1 and 2 of the protocol.
func (r *Receiver) RemoteWrite(w http.ResponseWriter, in *http.Request) {
	written, err := r.write(in)
	w.Header().Set("X-Prometheus-Remote-Write-Samples-Written", strconv.FormatUint(written.Samples, 10))
	w.Header().Set("X-Prometheus-Remote-Write-Histograms-Written", strconv.FormatUint(written.Histograms, 10))
	w.Header().Set("X-Prometheus-Remote-Write-Exemplars-Written", "0")
	switch {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, admit.ErrBusy), errors.Is(err, admit.ErrUnavailable):
		// Not 429, on which Prometheus drops the samples unless it is told otherwise.
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case errors.Is(err, errUnsupported):
		http.Error(w, err.Error(), http.StatusUnsupportedMediaType)
	case errors.Is(err, errTooLarge):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	default:
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

type version func([]byte, *ipc.Collector) (decode.Written, error)

func versionOf(header http.Header) version {
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if encoding := header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "snappy") ||
		mediaType != "application/x-protobuf" && header.Get("Content-Type") != "" {
		return nil
	}
	switch parameters["proto"] {
	case "", "prometheus.WriteRequest":
		return decode.RemoteWrite1
	case "io.prometheus.write.v2.Request":
		return decode.RemoteWrite2
	}
	return nil
}

func (r *Receiver) write(in *http.Request) (written decode.Written, err error) {
	read := versionOf(in.Header)
	if read == nil {
		return written, errUnsupported
	}
	buffer, giveBack := otlp.BorrowBuffer()
	defer giveBack()
	records, err := r.take(in.Context(), "remote-write", func(into *ipc.Collector) error {
		body, err := unpack(in, buffer)
		if err == nil {
			written, err = read(body, into)
		}
		return err
	})
	if err != nil {
		return decode.Written{}, err
	}
	_, err = invalid(records)
	return written, err
}

// unpack returns the decompressed body, which lies in the buffer.
func unpack(in *http.Request, buffer *bytes.Buffer) ([]byte, error) {
	if err := readLimited(in.Body, buffer); errors.Is(err, errTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, admit.Unavailable(err) // the next attempt may get through
	}
	size, err := s2.DecodedLen(buffer.Bytes())
	if err == nil && size > maxBody {
		return nil, errTooLarge
	}
	buffer.Grow(size)
	body, err := s2.Decode(buffer.AvailableBuffer(), buffer.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the body is not a block of Snappy: %w", err)
	}
	return body, nil
}

func readLimited(body io.Reader, into *bytes.Buffer) error {
	n, err := into.ReadFrom(io.LimitReader(body, maxBody+1))
	if n > maxBody {
		return errTooLarge
	}
	return err
}
