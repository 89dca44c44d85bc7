package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	watcher "github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/alerts/webhook"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/api"
)

// WatchConfig says what is watched, and who is told. The zero value applies no rules.
type WatchConfig struct {
	// Receivers are each NAME=[FORMAT:]URL. Page is where people reach the server, for the links in alerts.
	Receivers []string
	Page      string
	// Every is the time between evaluations. Learn and Delay are as in watch.Settings.
	Every, Learn, Delay time.Duration
	// Driven says that the caller asks for the evaluations itself.
	Driven bool
}

// DefaultWatches is what the flags start from. Its delay covers the ten minutes in which AWS gathers flow logs, and
// their delivery.
func DefaultWatches() WatchConfig {
	return WatchConfig{Every: time.Minute, Learn: 24 * time.Hour, Delay: 20 * time.Minute}
}

func (c WatchConfig) validate() error {
	switch {
	case c.Every < 0 || c.Every > 5*time.Minute:
		return errors.New("--watch-every must be from 0 to 5m")
	case c.Learn < 0 || c.Delay < 0 || c.Delay > 24*time.Hour:
		return errors.New("--watch-learn cannot be negative, and --watch-delay must be from 0 to 24h")
	case c.Page != "" && !api.IsWebURL(c.Page):
		return errors.New("--public-url must start with http:// or https://")
	}
	_, err := webhook.ParseReceivers(c.Receivers)
	return err
}

// addWatches must come before the pipeline starts, because it adds a kind of actor.
func (s *Server) addWatches() {
	config := s.config.Watches
	env := s.pipeline.Env
	receivers, _ := webhook.ParseReceivers(config.Receivers) // Validate has refused bad ones
	s.watches = &api.Watches{
		Env: env, Engine: query.New(env), MayRead: s.mayRead,
		Receivers: receivers, Sender: &webhook.Sender{Page: config.Page, Now: env.Now},
		Learn: config.Learn, Off: config.Every == 0 && !config.Driven,
	}
	settings := watch.Settings{Learn: config.Learn, Delay: config.Delay, Receivers: map[string]watch.Intake{}}
	for _, receiver := range receivers {
		settings.Receivers[receiver.Name] = receiver.Intake()
	}
	env.Member.Register(watcher.Kind(env, watcher.Config{
		Settings: settings, Map: s.watches.Engine, DiskFullAt: s.admin.DiskFullAt, Missing: s.operator.Missing,
	}))
}

// mayRead asks the guard what it would say to a query with the same token.
func (s *Server) mayRead(authorization string) bool {
	header := http.Header{"Authorization": {authorization}}
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Path: api.MarkersPath}, Header: header}
	verdict, _ := guard{tokens: s.config.Tokens}.judge(request)
	return verdict == http.StatusOK
}

func (s *Server) runWatches(context.Context) (stop, error) {
	driver := &watcher.Driver{Env: s.pipeline.Env, Every: s.config.Watches.Every, Receivers: s.watches.Receivers, Sender: s.watches.Sender, Metrics: s.metrics}
	return s.background("watches", driver.Run), nil
}
