package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/base/spelling"
	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/server/page"
)

// checkedBody is how much of a JSON body is searched for keys. The routes take no larger objects.
const checkedBody = 64 << 10

// foreignPaths are called by other tools, probes and browsers, which add parameters of their own.
func foreignPaths() []string {
	return append(telemetryPaths(), api.JaegerPath, api.ServiceGraphPath, metricsPath, healthPath, readyPath, page.Path)
}

// accepted is the names that a route takes in one place, and for each whether it may be repeated.
type accepted map[string]bool

// signature is what a route takes. Keys is nil unless its body is a JSON object.
type signature struct {
	parameters, keys accepted
	maxBody          int64
}

// refuseUnknownParameters holds each request to its route's description, since a parameter that is passed over gives
// the answer to another question. A route with no description takes none.
func refuseUnknownParameters(mux *http.ServeMux, document *huma.OpenAPI) http.Handler {
	signatures := signaturesOf(document)
	foreign := foreignPaths()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := mux.Handler(r)
		if pattern != "" && !slices.Contains(foreign, r.URL.Path) && !strings.HasPrefix(r.URL.Path, profilesPath) {
			if err := signatures[pattern].check(r); err != nil {
				httpfeed.Refuse(w, http.StatusBadRequest, err.Error())
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

// signaturesOf is keyed by the mux's patterns.
func signaturesOf(document *huma.OpenAPI) map[string]signature {
	signatures := map[string]signature{}
	for path, item := range document.Paths {
		for _, operation := range []*huma.Operation{item.Get, item.Head, item.Post, item.Put, item.Patch, item.Delete} {
			if operation != nil {
				keys := keysOf(operation.RequestBody, document.Components.Schemas)
				signatures[operation.Method+" "+path] = signature{parametersOf(operation), keys, operation.MaxBodyBytes}
			}
		}
	}
	return signatures
}

func parametersOf(operation *huma.Operation) accepted {
	parameters := accepted{}
	for _, parameter := range operation.Parameters {
		if parameter.In == "query" {
			parameters[parameter.Name] = parameter.Explode != nil && *parameter.Explode
		}
	}
	return parameters
}

func keysOf(body *huma.RequestBody, schemas huma.Registry) accepted {
	if body == nil || body.Content["application/json"] == nil {
		return nil
	}
	schema := body.Content["application/json"].Schema
	if schema.Ref != "" {
		schema = schemas.SchemaFromRef(schema.Ref)
	}
	if len(schema.Properties) == 0 {
		return nil
	}
	keys := accepted{}
	for key := range schema.Properties {
		keys[key] = false
	}
	return keys
}

func (s signature) check(r *http.Request) error {
	// URL.Query would drop a pair that it cannot read.
	given, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fmt.Errorf("the query cannot be read: %w; write %% as %%25, and ; as %%3B", err)
	}
	if err := s.parameters.check("parameter", given); err != nil {
		return err
	}
	if s.keys == nil || s.maxBody > 0 && r.ContentLength > s.maxBody { // the route refuses that as too large
		return nil
	}
	return s.keys.check("key", peekKeys(r))
}

// check quotes no value, since one may be a secret.
func (a accepted) check(what string, given url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		repeatable, known := a[name]
		if !known {
			return fmt.Errorf("unknown %s %.64q%s", what, name, a.advice(name))
		}
		if len(given[name]) > 1 && !repeatable {
			return fmt.Errorf("the %s %q is given %d times, and takes one value", what, name, len(given[name]))
		}
	}
	return nil
}

func (a accepted) advice(unknown string) string {
	if len(a) == 0 {
		return "; this route takes none"
	}
	if hint := spelling.Hint(spelling.Suggest(unknown, maps.Keys(a))); hint != "" {
		return hint
	}
	return "; this route takes " + strings.Join(slices.Sorted(maps.Keys(a)), ", ")
}

// peekKeys lists the keys of the object in a body, in lower case since decoders ignore case. It leaves the body to be
// read again, and malformed JSON to the route.
func peekKeys(r *http.Request) url.Values {
	var peeked bytes.Buffer
	decoder := json.NewDecoder(io.TeeReader(io.LimitReader(r.Body, checkedBody), &peeked))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&peeked, r.Body), r.Body}
	keys := url.Values{}
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return keys
	}
	for decoder.More() {
		token, _ := decoder.Token()
		key, isKey := token.(string)
		if !isKey || decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
		keys.Add(strings.ToLower(key), "")
	}
	return keys
}
