package deliver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/client"
	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/feeds/upload"
)

const requestTimeout = 30 * time.Second

// Server returns a svcmap server as a Destination.
func Server(c *client.Client, dialled Dialled) Destination { return server{c, dialled} }

type server struct {
	client  *client.Client
	dialled Dialled
}

// Send takes only a fault in the batch for final. A wrong token or address can be mended while records wait.
func (s server) Send(ctx context.Context, batch Batch) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { s.dialled(got.Conn) }})
	var answer upload.Answer
	err := s.client.Do(ctx, http.MethodPost, httpfeed.Path, url.Values{"format": {"native-protobuf"}},
		http.Header{"Idempotency-Key": {batch.Key}, "Content-Type": {"application/x-protobuf"}}, bytes.NewReader(batch.Body), &answer)
	final := []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	if refusal, is := errors.AsType[*client.Error](err); is && slices.Contains(final, refusal.Status) {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	if err == nil && answer.Records == nil {
		return errors.New("the answer is not one of svcmap's")
	}
	return err
}

func (server) Close() {}
