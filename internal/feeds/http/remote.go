package http

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/upload"
)

const (
	// A request is given up, and repeated, if it takes this long plus the time for its body at the slowest rate.
	requestTimeout = time.Minute
	slowestRate    = 32 << 10
)

// Remote returns a server as a Destination.
func Remote(c *client.Client) upload.Destination { return remote{c} }

type remote struct{ client *client.Client }

func (r remote) Find(ctx context.Context, name string) (stored upload.Stored, err error) {
	err = r.do(ctx, 0, func(ctx context.Context) error {
		return r.client.Do(ctx, http.MethodGet, piecesPath+name, nil, nil, nil, &stored)
	})
	if err == nil && stored.Open.Empty() {
		// It would take the line hashes for another kind, and no later run could follow them.
		err = fmt.Errorf("%w: it is not svcmap, or an older version; upgrade the server first", upload.ErrWrongServer)
	}
	return stored, err
}

func (r remote) Put(ctx context.Context, piece upload.Piece) (answer upload.Answer, err error) {
	query := url.Values{
		"attempt": {piece.Attempt}, "marks": {strconv.Itoa(len(piece.Hashes))}, "head": {strconv.Itoa(len(piece.Head))},
		"keep": {strconv.FormatBool(piece.Keep)}, "format": {piece.Options.Format}, "fields": {strings.Join(piece.Options.Fields, ",")},
		"input": {piece.Input}, "line": {strconv.FormatInt(piece.Line, 10)}, "again": {strconv.FormatBool(piece.Again)},
		"after": {piece.After}, "after_lines": {strconv.Itoa(piece.AfterLines)},
	}
	content := io.NewSectionReader(piece.Content, 0, piece.Content.Size())
	body := io.MultiReader(bytes.NewReader(piece.Hashes), bytes.NewReader(piece.Head), content)
	if piece.Content.Size() <= upload.DefaultPieceSize {
		// A copy has a known length, and the transport may go on reading it after an early answer.
		whole := make([]byte, len(piece.Hashes)+len(piece.Head)+int(piece.Content.Size()))
		if _, err := io.ReadFull(body, whole); err != nil {
			return answer, err
		}
		body = bytes.NewReader(whole)
	}
	err = r.do(ctx, piece.Content.Size(), func(ctx context.Context) error {
		return r.client.Do(ctx, http.MethodPut, piecesPath+piece.Name, query, nil, body, &answer)
	})
	if err == nil && answer.Records == nil {
		err = fmt.Errorf("%w: its answer is not one of svcmap's", upload.ErrWrongServer)
	}
	return answer, err
}

func (r remote) Settle(ctx context.Context) error {
	return r.do(ctx, 0, func(ctx context.Context) error {
		return r.client.Do(ctx, http.MethodPost, settlePath, nil, nil, nil, nil)
	})
}

func (r remote) do(ctx context.Context, size int64, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size/slowestRate)*time.Second)
	defer cancel()
	err := call(ctx)
	var refusal *client.Error
	var untrusted *tls.CertificateVerificationError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &untrusted) || errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w: %w", upload.ErrWrongServer, err)
	case !errors.As(err, &refusal):
		return admit.Unavailable(err)
	}
	switch status := refusal.Status; {
	case status == http.StatusConflict:
		return upload.ErrTaken
	case status == http.StatusTooManyRequests:
		return refused(admit.ErrBusy, refusal)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return refused(admit.ErrUnavailable, refusal)
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge:
		return err
	}
	return refused(upload.ErrWrongServer, refusal)
}

func refused(kind error, refusal *client.Error) error {
	return upload.Refusal{Kind: kind, Text: refusal.Error(), RetryAfter: refusal.RetryAfter}
}
