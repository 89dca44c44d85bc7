package otlp

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// Register adds each signal's route to the mux.
func (r *Receiver) Register(mux *http.ServeMux) {
	for _, signal := range r.signals {
		mux.Handle("POST "+signal.Path, r.handle(signal.Export, func(w http.ResponseWriter, partial Partial, json bool) {
			if json {
				answer(w, http.StatusOK, json, partial.json(signal.Rejected))
			} else {
				answer(w, http.StatusOK, json, partial.protobuf())
			}
		}))
	}
}

// Accepting serves a protocol that has OTLP's limits and errors but answers 202 with no body, as Zipkin's does.
// There a body is JSON unless it says otherwise.
func (r *Receiver) Accepting(export Export) http.Handler {
	handler := r.handle(export, func(w http.ResponseWriter, _ Partial, _ bool) { w.WriteHeader(http.StatusAccepted) })
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		if !strings.HasPrefix(in.Header.Get("Content-Type"), protobufType) {
			in.Header.Set("Content-Type", jsonType)
		}
		handler.ServeHTTP(w, in)
	})
}

func (r *Receiver) handle(export Export, succeed func(w http.ResponseWriter, partial Partial, json bool)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		mediaType, _, _ := mime.ParseMediaType(in.Header.Get("Content-Type"))
		if mediaType != protobufType && mediaType != jsonType {
			refuse(w, fmt.Errorf("%w Content-Type %q: use %s or %s", errUnsupported, mediaType, protobufType, jsonType), true)
			return
		}
		if partial, err := r.exportBody(in, export, mediaType == jsonType); err != nil {
			refuse(w, err, mediaType == jsonType)
		} else {
			succeed(w, partial, mediaType == jsonType)
		}
	})
}

func refuse(w http.ResponseWriter, err error, json bool) {
	httpStatus, code := statusOf(err)
	if httpStatus == http.StatusTooManyRequests || httpStatus == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
	}
	marshal := proto.Marshal
	if json {
		marshal = protojson.Marshal
	}
	body, _ := marshal(status.New(code, strings.ToValidUTF8(err.Error(), "?")).Proto()) // only invalid text fails
	answer(w, httpStatus, json, body)
}

func answer(w http.ResponseWriter, status int, json bool, body []byte) {
	w.Header().Set("Content-Type", protobufType)
	if json {
		w.Header().Set("Content-Type", jsonType)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a sender that has gone will send again
}

func (p Partial) json(rejected string) []byte {
	if p == (Partial{}) {
		return []byte("{}")
	}
	fields := map[string]string{rejected: strconv.FormatInt(p.Rejected, 10), "errorMessage": p.Reason}
	body, _ := json.Marshal(map[string]any{"partialSuccess": fields}) // strings always encode
	return body
}

// protobuf is the export response, whose field numbers all signals share.
func (p Partial) protobuf() []byte {
	if p == (Partial{}) {
		return nil
	}
	inner := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(p.Rejected))
	inner = protowire.AppendString(protowire.AppendTag(inner, 2, protowire.BytesType), strings.ToValidUTF8(p.Reason, "?"))
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), inner)
}
