// Package http carries uploads over HTTP: the routes of a server, and their client.
package http

import (
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/feeds/upload"
)

// Path is the route for bodies. The routes for pieces lie beneath it.
const Path = "/v1/ingest"

const (
	piecesPath = Path + "/pieces/"
	settlePath = Path + "/settle"
)

// Register adds the routes to the mux, and their descriptions to the document. They bypass huma, which would read
// each body into memory.
func Register(mux *http.ServeMux, document *huma.OpenAPI, receiver *upload.Receiver) {
	r := handler{receiver}
	add := func(operation huma.Operation, answer any, handle func(*http.Request) (any, error)) {
		content := func(mediaType string, value any) map[string]*huma.MediaType {
			return map[string]*huma.MediaType{mediaType: {Schema: document.Components.Schemas.Schema(reflect.TypeOf(value), true, "Done")}}
		}
		operation.Tags = []string{"ingest"}
		operation.Responses = map[string]*huma.Response{
			"200":     {Description: "Done, and durable.", Content: content("application/json", answer)},
			"default": {Description: "After 429 or 503, repeat the request once Retry-After has passed.", Content: content("application/problem+json", huma.ErrorModel{})},
		}
		document.AddOperation(&operation)
		mux.HandleFunc(operation.Method+" "+operation.Path, answering(handle))
	}
	body := &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"*/*": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}}
	format := parameter("query", "format", huma.TypeString, "The input format. By default it is recognised from the content.")
	fields := parameter("query", "fields", huma.TypeString, "The layout of AWS records that have no header.")
	name := parameter("path", "name", huma.TypeString, "A hash of the input up to the start of the piece.")

	add(huma.Operation{
		OperationID: "ingest", Method: http.MethodPost, Path: Path, RequestBody: body,
		Summary: "Store flow records", Description: "The body is any supported input, plain or gzip. It counts wholly or not at all.",
		Parameters: []*huma.Param{
			format, fields,
			parameter("query", "wait", huma.TypeBoolean, "Also wait, for up to 30 seconds, until queries show the records."),
			parameter("header", "Idempotency-Key", huma.TypeString,
				"Equal bodies under different keys each count. Another body under the same key gets 422."),
		},
	}, upload.Answer{}, r.postBody)
	add(huma.Operation{
		OperationID: "get-piece", Method: http.MethodGet, Path: piecesPath + "{name}", Parameters: []*huma.Param{name},
		Summary: "Ask how much of a file is stored, as svcmap ingest does",
	}, upload.Stored{}, r.getPiece)
	add(huma.Operation{
		OperationID: "put-piece", Method: http.MethodPut, Path: piecesPath + "{name}", RequestBody: body,
		Summary:     "Store a piece of a file, as svcmap ingest does",
		Description: "The body is line hashes, head and records. A name that is taken gets 409.",
		Parameters: []*huma.Param{
			name, format, fields,
			parameter("query", "attempt", huma.TypeString, "Random, and the same in a repeat."),
			parameter("query", "marks", huma.TypeInteger, "The size of the line hashes."),
			parameter("query", "head", huma.TypeInteger, "The size of the head, which gives the format of the lines."),
			parameter("query", "keep", huma.TypeBoolean, "Store the piece even if no record is usable."),
			parameter("query", "input", huma.TypeString, "For lines: the name of the input's first piece."),
			parameter("query", "line", huma.TypeInteger, "How many lines of the input come before."),
			parameter("query", "after", huma.TypeString, "The name of the piece before."),
			parameter("query", "after_lines", huma.TypeInteger, "How many lines of that piece the input has."),
			parameter("query", "again", huma.TypeBoolean, "The piece is stored; count its records that were waiting."),
		},
	}, upload.Answer{}, r.putPiece)
	add(huma.Operation{
		OperationID: "settle", Method: http.MethodPost, Path: settlePath, Summary: "Wait until queries show all acknowledged records",
	}, struct{}{}, r.postSettle)
}

func parameter(in, name, kind, description string) *huma.Param {
	return &huma.Param{In: in, Name: name, Description: description, Required: in == "path", Schema: &huma.Schema{Type: kind}}
}

func answering(handle func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, in *http.Request) {
		answer, err := handle(in)
		if err != nil {
			Refuse(w, statusOf(err), err.Error())
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // a client that has gone will ask again
	}
}

// Refuse answers with an error in the form that the rest of the API uses.
func Refuse(w http.ResponseWriter, status int, detail string) {
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.ErrorModel{Title: http.StatusText(status), Status: status, Detail: detail})
}
