package ingest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const (
	httpFeed = "http"
	// maxName bounds the name and the attempt of a piece, and maxPrefix its marks and its head.
	maxName, maxPrefix = 64, 1 << 20
)

// marksAnswer is the answer to a look-up of a piece.
type marksAnswer struct {
	Marks []byte `json:"marks" doc:"Null if there is no such piece."`
}

func (r *Receiver) postBody(in *http.Request) (any, error) {
	query := in.URL.Query()
	wait, err := strconv.ParseBool(cmp.Or(query.Get("wait"), "false"))
	if err != nil {
		return nil, fmt.Errorf("wait=%q is neither true nor false", query.Get("wait"))
	}
	answer, err := r.storeBody(in)
	if err == nil && wait {
		// The records are durable by now, so a map that lags is no failure of the request.
		answer.Visible = r.Settle(in.Context()) == nil
	}
	return answer, err
}

func (r *Receiver) storeBody(in *http.Request) (answer Answer, err error) {
	request := request{feed: httpFeed}
	if request.options, err = r.optionsOf(in); err != nil {
		return answer, err
	}
	var release func()
	request.content, release, err = r.spool.hold(in.Body, in.ContentLength)
	defer release()
	if err != nil {
		return answer, err
	}
	if key := in.Header.Get("Idempotency-Key"); key != "" {
		digest := xxh3.New()
		if _, err := io.Copy(digest, fromStart(request.content)); err != nil {
			return answer, unavailable(err)
		}
		request.claim, request.receipt.Sender = fmt.Sprintf("%s%.16x", keyClaim, sha256.Sum256([]byte(key))), nameOf(digest.Sum128())
	}
	switch answer, err = r.take(in.Context(), request); {
	case errors.Is(err, ErrTaken):
		return answer, ErrKeyReused
	case answer.Refused:
		return answer, unusable(answer.Records)
	}
	return answer, err
}

func (r *Receiver) optionsOf(in *http.Request) (readers.Options, error) {
	switch encoding := strings.ToLower(in.Header.Get("Content-Encoding")); encoding {
	case "", "identity", "gzip", "x-gzip": // readers know gzip by its content
	default:
		return readers.Options{}, fmt.Errorf("%w %q: use gzip or none", errEncoding, encoding)
	}
	query := in.URL.Query()
	options := readers.Options{Format: query.Get("format"), Fields: readers.ParseFields(query.Get("fields")), Others: r.pipeline.Source.Layers}
	return options, options.Validate()
}

func (r *Receiver) getPiece(in *http.Request) (any, error) {
	if len(in.PathValue("name")) > maxName {
		return nil, fmt.Errorf("a name has at most %d bytes", maxName)
	}
	marks, err := r.Local(httpFeed).Marks(in.Context(), in.PathValue("name"))
	return marksAnswer{marks}, err
}

func (r *Receiver) putPiece(in *http.Request) (_ any, err error) {
	query := in.URL.Query()
	piece := Piece{Name: in.PathValue("name"), Attempt: query.Get("attempt"), Keep: query.Get("keep") == "true"}
	if piece.Attempt == "" || max(len(piece.Name), len(piece.Attempt)) > maxName {
		return nil, fmt.Errorf("a piece needs a name and an attempt of at most %d bytes", maxName)
	}
	if piece.Options, err = r.optionsOf(in); err != nil {
		return nil, err
	}
	content, release, err := r.spool.hold(in.Body, in.ContentLength)
	defer release()
	if err != nil {
		return nil, err
	}
	if piece.Marks, content, err = cutPrefix(content, query, "marks"); err != nil {
		return nil, err
	}
	if piece.Head, piece.Content, err = cutPrefix(content, query, "head"); err != nil {
		return nil, err
	}
	return r.Local(httpFeed).Put(in.Context(), piece)
}

// cutPrefix takes as many bytes from the start of content as a parameter says.
func cutPrefix(content *io.SectionReader, query url.Values, parameter string) (prefix []byte, rest *io.SectionReader, err error) {
	size, err := strconv.ParseInt(query.Get(parameter), 10, 64)
	if most := min(content.Size(), maxPrefix); err != nil || size < 0 || size > most {
		return nil, nil, fmt.Errorf("%s must be a size from 0 to %d", parameter, most)
	}
	prefix = make([]byte, size)
	if _, err := io.ReadFull(content, prefix); err != nil {
		return nil, nil, unavailable(err)
	}
	return prefix, io.NewSectionReader(content, size, content.Size()-size), nil
}

func (r *Receiver) postSettle(in *http.Request) (any, error) {
	return struct{}{}, r.Settle(in.Context())
}

func nameOf(hash xxh3.Uint128) string { return fmt.Sprintf("%x", hash.Bytes()) }
