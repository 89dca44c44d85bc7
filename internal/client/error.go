package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	maxErrorBody = 64 << 10
	maxPlainText = 300
)

// Error is a server's refusal.
type Error struct {
	Status int
	// RetryAfter is zero unless the server asked for a pause.
	RetryAfter time.Duration
	Message    string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

func errorOf(response *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	return &Error{
		Status: response.StatusCode, RetryAfter: pause(response.Header.Get("Retry-After")),
		Message: cmp.Or(message(body), http.StatusText(response.StatusCode)),
	}
}

func pause(retryAfter string) time.Duration {
	if until, err := http.ParseTime(retryAfter); err == nil {
		return max(time.Until(until), 0)
	}
	seconds, _ := strconv.ParseUint(retryAfter, 10, 31)
	return time.Duration(seconds) * time.Second
}

// message reads a problem document (RFC 9457). Anything else, such as a proxy's page, is quoted in short.
func message(body []byte) string {
	var problem struct {
		Detail string
		Errors []struct{ Location, Message string }
	}
	if json.Unmarshal(body, &problem) != nil || problem.Detail == "" {
		return strings.Join(strings.Fields(string(body[:min(len(body), maxPlainText)])), " ")
	}
	parts := []string{problem.Detail}
	for _, e := range problem.Errors {
		parts = append(parts, strings.TrimSpace(strings.TrimPrefix(e.Location, "query.")+" "+e.Message))
	}
	return strings.Join(parts, ": ")
}
