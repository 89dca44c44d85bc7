package http

import (
	"errors"
	"net/http"
	"os"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

var errEncoding = errors.New("unsupported Content-Encoding")

// statusOf is the one place where errors become HTTP statuses.
func statusOf(err error) int {
	for _, known := range []struct {
		err    error
		status int
	}{
		{admit.ErrBusy, http.StatusTooManyRequests},
		{admit.ErrUnavailable, http.StatusServiceUnavailable},
		{upload.ErrKeyReused, http.StatusUnprocessableEntity},
		{upload.ErrTaken, http.StatusConflict},
		{errEncoding, http.StatusUnsupportedMediaType},
		{readers.ErrTooLarge, http.StatusRequestEntityTooLarge},
		{os.ErrDeadlineExceeded, http.StatusRequestTimeout},
	} {
		if errors.Is(err, known.err) {
			return known.status
		}
	}
	return http.StatusBadRequest
}
