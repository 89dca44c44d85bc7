package api

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
)

// bookmark is the content of a page token. It pins the times, so that a relative range does not move between pages.
type bookmark struct {
	Question     uint64
	Span, Before topology.Range
	// These are as in query.Scope and query.Baseline.
	Slots, BeforeSlots calls.Slots
	Adjacent, AsLong   bool

	At   int64
	Last query.Key
}

func (b bookmark) token() string {
	encoded, _ := json.Marshal(b) // it holds only numbers and strings
	return base64.RawURLEncoding.EncodeToString(encoded)
}

func parseToken(token string, question uint64) (b bookmark, err error) {
	encoded, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || json.Unmarshal(encoded, &b) != nil {
		return b, errors.New("page_token is not a next_page_token")
	}
	if b.Question != question {
		return b, errors.New("page_token belongs to another query; repeat the parameters of the first page")
	}
	return b, nil
}

// fingerprint identifies a question, apart from what a token pins or may change.
func fingerprint(address url.URL) uint64 {
	parameters := address.Query()
	for _, name := range []string{"from", "to", "at", "before_from", "before_to", "limit", "page_token"} {
		parameters.Del(name)
	}
	return xxh3.HashString(address.Path + "?" + parameters.Encode())
}
