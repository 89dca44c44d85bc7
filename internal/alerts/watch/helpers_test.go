package watch_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const window = 5 * time.Minute

// world is a fleet that is evaluated once in each window.
type world struct {
	*watch.State
	settings   watch.Settings
	now        time.Time
	edges      map[string]servicemap.Edge
	properties map[string]map[string]servicemap.Values
	feeds      map[string]watch.Heard
	history    []string
	diskFull   time.Time
}

func newWorld(edges ...string) *world {
	w := &world{
		State: watch.NewState(), now: time.Date(2030, 1, 1, 0, 1, 0, 0, time.UTC),
		settings: watch.Settings{Learn: 2 * time.Hour, Receivers: map[string]watch.Intake{"default": {}}},
		edges:    map[string]servicemap.Edge{}, properties: map[string]map[string]servicemap.Values{}, feeds: map[string]watch.Heard{"http": {InJudged: true}},
	}
	w.add(edges...)
	return w
}

// learned is a fleet whose watches have learned what is normal.
func learned(edges ...string) *world {
	w := newWorld(edges...)
	w.pass(30)
	return w
}

func (w *world) add(edges ...string) {
	for _, name := range edges {
		w.put(name, servicemap.Edge{Network: &servicemap.Traffic{Bytes: 1}})
	}
}

func (w *world) put(name string, edge servicemap.Edge) {
	edge.Source, edge.Target, _ = strings.Cut(name, ">")
	w.edges[name] = edge
}

func (w *world) set(id, name, value string) {
	if w.properties[id] == nil {
		w.properties[id] = map[string]servicemap.Values{}
	}
	w.properties[id][name] = servicemap.Values{value}
}

func (w *world) graph() *servicemap.Map {
	m := &servicemap.Map{Edges: slices.Collect(maps.Values(w.edges))}
	ids := map[string]bool{}
	for _, edge := range m.Edges {
		ids[edge.Source] = true
		ids[edge.Target] = true
	}
	for id := range ids {
		m.Nodes = append(m.Nodes, servicemap.Node{ID: id, Kind: map[bool]string{true: "load_balancer", false: "service"}[id == "lb"], Properties: w.properties[id]})
	}
	return m
}

func (w *world) pass(windows int) {
	m := w.graph()
	for range windows {
		w.now = w.now.Add(window)
		w.Evaluate(w.settings, watch.Sight{
			Now: w.now, Recent: m, Judged: m, Feeds: w.feeds, DiskFull: w.diskFull,
			SeenBefore: func(source, target string) (bool, error) { return slices.Contains(w.history, source+">"+target), nil },
		})
	}
}

func describe(due []*messages.Delivery) (news []string) {
	for _, d := range due {
		news = append(news, strings.TrimSpace(watch.Status(d.Alert)+" "+d.Alert.Rule+" "+strings.Trim(d.Alert.Source+">"+d.Alert.Target, ">")+d.Alert.Feed))
	}
	return news
}

// take acknowledges all that is due for a receiver.
func (w *world) take(receiver string) (news []string) {
	for due := w.Due(receiver, 100, w.now); len(due) > 0; due = w.Due(receiver, 100, w.now) {
		news = append(news, describe(due)...)
		w.Conclude(&messages.DeliveryOutcome{List: due}, w.now)
	}
	return news
}

// after returns what is sent in some more windows.
func (w *world) after(windows int) []string {
	w.pass(windows)
	return w.take("default")
}
