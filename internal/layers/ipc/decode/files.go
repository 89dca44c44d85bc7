package decode

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// The names of the formats of files.
const (
	ExpositionFormat = "prometheus"
	QueryFormat      = "prometheus-json"
	OTLPFormat       = "otlp-metrics"
)

const (
	// blockSize is how much of an exposition is read at a time, and so the longest line.
	blockSize = 4 << 20
	// MaxDocument bounds the inputs that are read whole.
	MaxDocument = 1 << 30
)

var (
	otlpHead    = regexp.MustCompile(`^\s*\{\s*"resource(Metrics|_metrics)"`)
	otherSignal = regexp.MustCompile(`^\s*\{\s*"resource(Spans|_spans|Logs|_logs)"`)

	errOtherSignal = errors.New("these are spans or logs among metrics; write each message on a line of its own, as the Collector does")
)

// Recognise names the format of an input from its first bytes, or returns "".
func Recognise(head []byte) string {
	switch {
	case otlpHead.Match(head), isOTLPProtobuf(head):
		return OTLPFormat
	case isQuery(head):
		return QueryFormat
	case isExposition(head):
		return ExpositionFormat
	}
	return ""
}

// File reads an input in one of the formats. It calls pause between records, and stops at its error.
// JSON is read whole, up to limit bytes.
func File(format string, content io.Reader, limit int, into *ipc.Collector, pause func() error) error {
	if format == ExpositionFormat {
		return expositionFile(content, into, pause)
	}
	text, err := io.ReadAll(io.LimitReader(content, int64(limit)+1))
	switch {
	case err != nil:
		return err
	case len(text) > limit:
		return fmt.Errorf("over %d MiB: split it", limit>>20)
	case format == OTLPFormat && !otlpHead.Match(text):
		return OTLP(text, false, into)
	}
	return jsonFile(format, text, into, pause)
}

// jsonFile reads lines one by one, so that a bad one loses no other.
func jsonFile(format string, text []byte, into *ipc.Collector, pause func() error) error {
	// stopped tells the error of pause, which ends the reading, from that of a line, which does not.
	var stopped error
	watched := func() error {
		stopped = pause()
		return stopped
	}
	read := (&query{Collector: into, pause: watched}).answer
	if format == OTLPFormat {
		read = func(d *jx.Decoder) error { return errors.Join(otlpDocument(d, into), watched()) }
	}
	if !isLines(text) {
		return documents(text, read)
	}
	var number int64
	for line := range bytes.Lines(text) {
		number++
		err := documents(line, read)
		if stopped != nil {
			return stopped
		}
		if err != nil {
			into.Malformed(fmt.Errorf("line %d: %.300s", number, err.Error()))
		}
	}
	return nil
}

func otlpDocument(d *jx.Decoder, into *ipc.Collector) error {
	document, err := d.Raw()
	if err != nil {
		return err
	}
	if otherSignal.Match(document) {
		into.Malformed(errOtherSignal)
		return nil
	}
	return OTLP(document, true, into)
}

// isLines reports whether there are several lines, and the first is a whole document.
func isLines(text []byte) bool {
	first, _, several := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return several && jx.Valid(first)
}

// documents reads JSON objects that follow each other.
func documents(text []byte, read func(*jx.Decoder) error) error {
	d := jx.DecodeBytes(text)
	for d.Next() == jx.Object {
		if err := read(d); err != nil {
			return err
		}
	}
	if !errors.Is(d.Skip(), io.EOF) {
		return errors.New("want nothing but JSON objects")
	}
	return nil
}

func expositionFile(content io.Reader, into *ipc.Collector, pause func() error) error {
	blocks := bufio.NewScanner(content)
	blocks.Buffer(nil, blockSize)
	blocks.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && len(data) < blockSize || len(data) == 0 {
			return 0, nil, nil
		}
		if end := bytes.LastIndexByte(data, '\n'); !atEOF && end >= 0 {
			data = data[:end+1]
		}
		return len(data), data, nil
	})
	var process mapping.Labels
	for first := true; blocks.Scan(); first = false {
		if first {
			process = processOf(blocks.Bytes())
		}
		Exposition(blocks.Bytes(), process, into)
		if err := pause(); err != nil {
			return err
		}
	}
	return blocks.Err()
}

// processOf tells apart the saved scrapes of two replicas, which have no instance label, by when each started.
func processOf(text []byte) mapping.Labels {
	for line := range bytes.Lines(text) {
		if name := line[:nameEnd(view(line))]; bytes.HasSuffix(name, []byte("process_start_time_seconds")) {
			if _, labels, rest := splitSample(view(line)); labels == "" && len(strings.Fields(rest)) > 0 {
				return mapping.Labels{{Name: "instance", Value: strings.Clone(strings.Fields(rest)[0])}}
			}
		}
	}
	return nil
}
