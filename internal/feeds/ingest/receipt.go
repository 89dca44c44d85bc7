package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The names of claims start with what they are for.
const (
	keyClaim   = "http/key/"
	pieceClaim = "http/piece/"
)

// receipt is written together with a request's sums, once. It is stored as a line of JSON, and then the marks.
type receipt struct {
	// Sender tells a repeat of the request from another: it is the hash of a body, or the attempt of a piece.
	Sender  string              `json:"sender"`
	Records *servicemap.Records `json:"records"`
	// At is when it was stored, in Unix seconds.
	At    int64 `json:"at"`
	marks []byte
}

func (r receipt) claims(name string, now time.Time) source.Claims {
	if name == "" {
		return source.Claims{}
	}
	r.At = now.Unix()
	line, _ := json.Marshal(r) // strings and numbers cannot fail
	claim := source.Claim{Name: name, After: append(append(line, '\n'), r.marks...), Review: now.Add(exactFor)}
	return source.Claims{Group: name, Changes: []source.Claim{claim}}
}

// lookUp returns the zero receipt if there is none.
func (r *Receiver) lookUp(ctx context.Context, name string) (found receipt, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.limits.StoreTimeout)
	defer cancel()
	values, err := r.pipeline.Source.Claimed(ctx, name, name)
	if err == nil && values[0] != nil {
		var line []byte
		line, found.marks, _ = bytes.Cut(values[0], []byte{'\n'})
		err = json.Unmarshal(line, &found)
	}
	if err != nil {
		return receipt{}, unavailable(err)
	}
	return found, nil
}

// repeat returns the answer that the request was given before, or the zero Answer if its claim is free.
func (r *Receiver) repeat(ctx context.Context, request request) (Answer, error) {
	if request.claim == "" {
		return Answer{}, nil
	}
	found, err := r.lookUp(ctx, request.claim)
	if found.Records != nil && found.Sender != request.receipt.Sender {
		return Answer{}, ErrTaken
	}
	return Answer{Records: found.Records}, err
}
