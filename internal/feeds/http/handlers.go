package http

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// maxName bounds the name and the attempt of a piece.
const maxName = 64

// handler serves the routes.
type handler struct{ *upload.Receiver }

func (r handler) postBody(in *http.Request) (any, error) {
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

func (r handler) storeBody(in *http.Request) (upload.Answer, error) {
	options, err := r.optionsOf(in)
	if err != nil {
		return upload.Answer{}, err
	}
	content, release, err := r.Hold(in.Body, in.ContentLength)
	defer release()
	if err != nil {
		return upload.Answer{}, err
	}
	return r.Post(in.Context(), content, options, in.Header.Get("Idempotency-Key"))
}

func (r handler) optionsOf(in *http.Request) (readers.Options, error) {
	switch encoding := strings.ToLower(in.Header.Get("Content-Encoding")); encoding {
	case "", "identity", "gzip", "x-gzip": // readers know gzip by its content
	default:
		return readers.Options{}, fmt.Errorf("%w %q: use gzip or none", errEncoding, encoding)
	}
	query := in.URL.Query()
	options := readers.Options{Format: query.Get("format"), Fields: readers.ParseFields(query.Get("fields")), Others: r.Layers()}
	return options, options.Validate()
}

func (r handler) getPiece(in *http.Request) (any, error) {
	if len(in.PathValue("name")) > maxName {
		return nil, fmt.Errorf("a name has at most %d bytes", maxName)
	}
	return r.Local(upload.HTTPFeed).Find(in.Context(), in.PathValue("name"))
}

func (r handler) putPiece(in *http.Request) (_ any, err error) {
	query := in.URL.Query()
	piece := upload.Piece{Name: in.PathValue("name"), Attempt: query.Get("attempt"), Keep: query.Get("keep") == "true"}
	if piece.Attempt == "" || max(len(piece.Name), len(piece.Attempt)) > maxName {
		return nil, fmt.Errorf("a piece needs a name and an attempt of at most %d bytes", maxName)
	}
	piece.Again = query.Get("again") == "true"
	if piece.Place, err = placeOf(query); err != nil {
		return nil, err
	}
	if piece.Options, err = r.optionsOf(in); err != nil {
		return nil, err
	}
	content, release, err := r.Hold(in.Body, in.ContentLength)
	defer release()
	if err != nil {
		return nil, err
	}
	if piece.Hashes, content, err = cutPrefix(content, query, "marks"); err != nil {
		return nil, err
	}
	if piece.Head, piece.Content, err = cutPrefix(content, query, "head"); err != nil {
		return nil, err
	}
	if piece.HasLines() && piece.Content.Size() > upload.LargestBuffer {
		return nil, fmt.Errorf("%w: a piece of lines has at most %d bytes", readers.ErrTooLarge, upload.LargestBuffer)
	}
	return r.Local(upload.HTTPFeed).Put(in.Context(), piece)
}

func placeOf(query url.Values) (upload.Place, error) {
	place := upload.Place{Input: query.Get("input"), After: query.Get("after")}
	if max(len(place.Input), len(place.After)) > maxName {
		return place, fmt.Errorf("a name has at most %d bytes", maxName)
	}
	line, err := strconv.ParseUint(cmp.Or(query.Get("line"), "0"), 10, 48)
	if err != nil {
		return place, fmt.Errorf("line: %w", err)
	}
	afterLines, err := strconv.ParseUint(cmp.Or(query.Get("after_lines"), "0"), 10, 24)
	if err != nil {
		return place, fmt.Errorf("after_lines: %w", err)
	}
	place.Line = int64(line)
	place.AfterLines = int(afterLines)
	return place, nil
}

// cutPrefix takes as many bytes from the start of content as a parameter says.
func cutPrefix(content *io.SectionReader, query url.Values, parameter string) (prefix []byte, rest *io.SectionReader, err error) {
	size, err := strconv.ParseInt(query.Get(parameter), 10, 64)
	if most := min(content.Size(), upload.MaxPrefix); err != nil || size < 0 || size > most {
		return nil, nil, fmt.Errorf("%s must be a size from 0 to %d", parameter, most)
	}
	prefix = make([]byte, size)
	if _, err := io.ReadFull(content, prefix); err != nil {
		return nil, nil, admit.Unavailable(err)
	}
	return prefix, io.NewSectionReader(content, size, content.Size()-size), nil
}

func (r handler) postSettle(in *http.Request) (any, error) {
	return struct{}{}, r.Settle(in.Context())
}
