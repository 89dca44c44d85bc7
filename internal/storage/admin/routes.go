package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/sinks/routed"
)

// The routes. All that reads the store's contents is a POST, which takes the admin token.
const (
	StatusPath    = "/v1/store"
	BackupPath    = "/v1/store/backup"
	VerifyPath    = "/v1/store/verify"
	MigrationPath = "/v1/store/migration"
)

// Home is the target that sends namespaces back to the engine which holds the rest.
const Home = "home"

// Start is the request for a migration.
type Start struct {
	// Target is the postgres:// URLs to spread the namespaces over, or Home.
	Target []string `json:"target"`
	// Namespaces is empty to move everything.
	Namespaces []string `json:"namespaces,omitempty"`
}

type body[T any] struct{ Body *T }

// startRequest is decoded here, because the library's errors quote a body, and this one holds passwords.
type startRequest struct {
	RawBody []byte `contentType:"application/json"`
}

func operation(id, method, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, Tags: []string{"store"}, SkipValidateBody: true}
}

func register[In, Out any](api huma.API, operation huma.Operation, run func(context.Context, *In) (*Out, error)) {
	huma.Register(api, operation, func(ctx context.Context, in *In) (*body[Out], error) {
		out, err := run(ctx, in)
		if _, refused := errors.AsType[routed.Refusal](err); refused {
			return nil, huma.Error409Conflict(err.Error())
		}
		if _, judged := errors.AsType[huma.StatusError](err); err != nil && !judged {
			return nil, huma.Error503ServiceUnavailable(err.Error())
		}
		return &body[Out]{out}, err
	})
}

func plain[Out any](run func(context.Context) (*Out, error)) func(context.Context, *struct{}) (*Out, error) {
	return func(ctx context.Context, _ *struct{}) (*Out, error) { return run(ctx) }
}

// Register adds the routes.
func (a *Admin) Register(api huma.API) {
	register(api, operation("store", http.MethodGet, StatusPath, "The store's size, retention, growth and migrations"), plain(a.Status))
	register(api, operation("verify-store", http.MethodPost, VerifyPath, "Read all of the store, and report damage"), plain(a.Verify))
	retention := operation("change-retention", http.MethodPost, RetentionPath, "Change the retention, or learn what that would delete")
	retention.SkipValidateBody = false
	register(api, retention, a.changeRetention)
	huma.Register(api, operation("backup", http.MethodPost, BackupPath, "Stream a backup"), a.backup)
	register(api, operation("migration", http.MethodGet, MigrationPath, "The migration under way"), plain(a.migrations))
	register(api, operation("start-migration", http.MethodPost, MigrationPath, "Start a migration to the `target` URLs, of some `namespaces` or all"), a.start)
	router := a.config.Store.Router
	for name, command := range map[string]func(context.Context) error{
		"promote": router.Promote, "rollback": router.Rollback, "retire": router.Retire, "cancel": router.Cancel,
	} {
		register(api, operation(name+"-migration", http.MethodPost, MigrationPath+"/"+name, "A step of the migration: "+name),
			plain(func(ctx context.Context) (*Migrations, error) { return a.after(ctx, command(ctx)) }))
	}
}

func (a *Admin) start(ctx context.Context, request *startRequest) (*Migrations, error) {
	var start Start
	decoder := json.NewDecoder(bytes.NewReader(request.RawBody))
	decoder.DisallowUnknownFields() // A misspelt "namespaces" must not move everything.
	if decoder.Decode(&start) != nil || len(start.Target) == 0 {
		return nil, huma.Error400BadRequest(`the body must be {"target": ["postgres://..."]}, and may list "namespaces"`)
	}
	if len(start.Target) == 1 && strings.EqualFold(start.Target[0], Home) {
		start.Target = nil
	}
	return a.after(ctx, a.config.Store.Router.Begin(ctx, start.Target, start.Namespaces))
}

func (a *Admin) after(ctx context.Context, err error) (*Migrations, error) {
	if err != nil {
		return nil, err
	}
	return a.migrations(ctx)
}

func (a *Admin) backup(context.Context, *struct{}) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(request huma.Context) {
		request.SetHeader("Content-Type", "application/octet-stream")
		if err := backup.Write(request.Context(), request.BodyWriter(), a.config.Store, a.files); err != nil {
			a.config.Logger.Warn("a backup failed", "error", err)
			if w, ok := request.BodyWriter().(http.ResponseWriter); ok {
				_ = http.NewResponseController(w).Flush() // The stream ends with the reason.
			}
			panic(http.ErrAbortHandler) // Even a client that does not read the stream must see that it is cut off.
		}
	}}, nil
}
