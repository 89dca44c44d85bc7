package upload_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

func TestBodies(t *testing.T) {
	many := strings.Repeat(line(1), 5000)
	for name, c := range map[string]struct {
		parameters, body string
		status           int
		answer           string
		total            int
	}{
		"plain":            {"", header + line(5), 200, `{"records":{"read":1,"accepted":1,"skipped":{}}}`, 5},
		"gzip":             {"?wait=true", zipped(t, many), 200, `"visible":true`, 5000},
		"no newline":       {"?fields=srcaddr,dstaddr,srcport,dstport,start,bytes", "10.0.0.1 10.0.0.2 40000 443 1767261600 7", 200, `"accepted":1`, 7},
		"partly bad":       {"", header + "oops\n" + line(5), 200, `"line":2`, 5},
		"idle":             {"", "2 123456789010 eni-1 - - - - - - - 1767261600 1767261620 - NODATA\n", 200, `"no_data":1`, 0},
		"empty":            {"", "", 400, "empty", 0},
		"all bad":          {"", header + "oops\n", 400, "line 2", 0},
		"unknown":          {"", "hello", 400, "unknown input format", 0},
		"future":           {"", strings.ReplaceAll(line(1), "17672616", "40000000"), 400, "ahead of the server's clock", 0},
		"no time":          {"", `{"src":"10.0.0.1","dst":"10.0.0.2"}`, 400, "start time", 0},
		"wrong format":     {"?format=xml", line(1), 400, "want one of", 0},
		"cut short":        {"", strings.TrimSuffix(zipped(t, many), "\x00"), 400, "cut short", 0},
		"too large":        {"", many + many + many, 413, "--max-body", 0},
		"expands too much": {"", zipped(t, many+many+many), 413, "too large", 0},
	} {
		t.Run(name, func(t *testing.T) {
			for _, body := range []io.Reader{text(c.body), io.MultiReader(text(c.body))} { // with and without a length
				s := newSite(t, upload.Limits{MaxBody: 1 << 20})
				status, answer := s.post(c.parameters, body)
				assert.Equal(t, c.status, status)
				assert.Contains(t, answer, c.answer)
				assert.Equal(t, c.total, s.total())
			}
		})
	}
}

func TestKeyCountsOnce(t *testing.T) {
	s := newSite(t, upload.Limits{})
	s.store.Slow(5 * time.Millisecond)
	var repeats sync.WaitGroup
	for range 8 {
		repeats.Go(func() {
			_, answer := s.post("", text(line(5)), "Idempotency-Key", "k")
			assert.JSONEq(t, `{"records":{"read":1,"accepted":1,"skipped":{}}}`, answer)
		})
	}
	repeats.Wait()
	s.store.Slow(0)
	status, _ := s.post("", text(line(6)), "Idempotency-Key", "k")
	assert.Equal(t, http.StatusUnprocessableEntity, status)
	assert.Equal(t, 5, s.total())
}

func TestStoreThatFailsOrStalls(t *testing.T) {
	s := newSite(t, upload.Limits{StoreTimeout: 200 * time.Millisecond})
	post := func() int {
		status, _ := s.post("", text(line(5)), "Idempotency-Key", "k")
		return status
	}
	resume := s.store.Stall()
	assert.Equal(t, http.StatusServiceUnavailable, post())
	resume()
	for _, fault := range []sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter} {
		s.store.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return fault })
		assert.Equal(t, http.StatusServiceUnavailable, post())
	}
	s.store.FailWrites(nil)
	assert.Equal(t, http.StatusOK, post())
	assert.Equal(t, 5, s.total())
}

func TestSlowSendersBlockNobody(t *testing.T) {
	s := newSite(t, upload.Limits{})
	var slow sync.WaitGroup
	var writers []*io.PipeWriter
	for range 40 {
		body, writer := io.Pipe()
		slow.Go(func() { s.post("", body) })
		_, err := io.WriteString(writer, strings.Repeat(line(0), 1000))
		require.NoError(t, err)
		writers = append(writers, writer)
	}
	status, _ := s.post("", text(strings.Repeat(line(1), 5000)))
	assert.Equal(t, http.StatusOK, status)
	for _, writer := range writers {
		require.NoError(t, writer.Close())
	}
	slow.Wait()
	assert.Equal(t, 5000, s.total())
}
