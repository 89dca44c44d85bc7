package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/routed"
)

// restFactor keeps measuring to a small share of the time, however often the status is asked for.
const restFactor = 20

// The names of the areas that package layout does not list.
const other, cold, spanFiles = "other", "cold", "span files"

type measurement struct {
	Sizes
	mapping uint64
	hadRoom bool
	ended   time.Time
	took    time.Duration
}

// measured returns a measurement that is no older than the age, or than its cost allows.
func (a *Admin) measured(ctx context.Context, age time.Duration) (*measurement, error) {
	a.measuring.Lock()
	defer a.measuring.Unlock()
	mapping, _, err := a.config.Store.Router.State(ctx)
	if err != nil {
		return nil, err
	}
	hasRoom := a.Room() == nil
	if m := a.latest.Load(); m != nil && m.mapping == mapping.Version && m.hadRoom == hasRoom {
		if time.Since(m.ended) < max(age, min(restFactor*m.took, measureEvery)) {
			return m, nil
		}
	}
	began := time.Now()
	sizes, err := a.measure(ctx, mapping)
	if err != nil {
		return nil, err
	}
	m := &measurement{
		Sizes: sizes, mapping: mapping.Version, hadRoom: hasRoom, ended: time.Now(), took: time.Since(began),
	}
	a.latest.Store(m)
	return m, nil
}

func (a *Admin) measure(ctx context.Context, mapping *routed.Mapping) (Sizes, error) {
	now := sample{At: a.config.Now().UTC().Truncate(time.Second), Areas: map[string]int64{}, Engines: map[string]int64{}}
	namespaces, err := a.measureAreas(ctx, &now)
	if err != nil {
		return Sizes{}, err
	}
	inData, err := a.measureBlobs(ctx, &now)
	if err != nil {
		return Sizes{}, err
	}
	usage, err := a.config.Store.Router.Usage(ctx)
	if err != nil {
		return Sizes{}, err
	}
	for name, engine := range usage {
		now.Engines[name] = engine.Used
	}
	now.Engines[mapping.Home] += inData
	past, err := a.remember(ctx, now)
	sizes := Sizes{MeasuredAt: now.At, TotalBytes: now.total(), Areas: areasOf(now, past), Growth: daysOf(now, past), Namespaces: []StoreNamespace{}}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		sizes.Namespaces = append(sizes.Namespaces, StoreNamespace{name, mapping.Engines[mapping.EngineOf(name)].Label, namespaces[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(usage)) {
		engine := forecast(name, usage[name].Free, a.config.Capacity, now, past)
		engine.Engine = mapping.Engines[name].Label
		sizes.Engines = append(sizes.Engines, engine)
		if sizes.DiskFullAt.IsZero() || !engine.FullAt.IsZero() && engine.FullAt.Before(sizes.DiskFullAt) {
			sizes.DiskFullAt = engine.FullAt
		}
	}
	return sizes, cmp.Or(err, a.addHistory(ctx, sizes.Areas))
}

func areaKey(layer, name string) string { return layer + "/" + name }

// measureAreas returns the size of each namespace. What lies in no area counts as other.
func (a *Admin) measureAreas(ctx context.Context, into *sample) (map[string]int64, error) {
	spaces, err := a.config.Store.Router.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	var spans []sinks.Span
	var keys []string
	areas := layout.Areas()
	for _, space := range spaces {
		spans = append(spans, sinks.Span{Space: space})
		keys = append(keys, "")
		for _, area := range areas {
			if area.Namespace == space.Namespace {
				spans = append(spans, sinks.Span{Space: space, Keys: area.Keys})
				keys = append(keys, areaKey(area.Layer, area.Name))
			}
		}
	}
	sizes, err := a.config.Store.Sizes(ctx, spans)
	whole := map[string]int64{}
	known := map[string]int64{}
	for i, size := range sizes {
		namespace := spans[i].Namespace
		if keys[i] == "" {
			whole[namespace] += size
		} else {
			known[namespace] += size
			into.Areas[keys[i]] += size
		}
	}
	for namespace := range whole {
		whole[namespace] = max(whole[namespace], known[namespace])
		if namespace != blobs.Namespace {
			into.Areas[areaKey("", other)] += whole[namespace] - known[namespace]
		}
	}
	maps.DeleteFunc(whole, func(namespace string, _ int64) bool { return strings.HasPrefix(namespace, "_") })
	return whole, err
}

// measureBlobs returns the bytes of those that share the disk of the embedded store.
func (a *Admin) measureBlobs(ctx context.Context, into *sample) (inData int64, err error) {
	entries, err := a.files.Entries(ctx, "", backup.AfterAllNames)
	for _, entry := range entries {
		key := areaKey(calls.Trace.String(), spanFiles)
		if rest, isCold := strings.CutPrefix(entry.Name, cold+"/"); isCold {
			layer, _, _ := strings.Cut(rest, "/")
			key = areaKey(layer, cold)
		}
		into.Areas[key] += entry.Size
		inData += entry.Size
	}
	if a.following == nil || a.following.outgrown() {
		return 0, err
	}
	return inData, err
}

// areasOf lists the areas that hold something: by layer, the resolutions first.
func areasOf(now sample, past []sample) []StoreArea {
	areas := []StoreArea{}
	for key, size := range now.Areas {
		layer, name, _ := strings.Cut(key, "/")
		if size > 0 {
			growth := perDay(now, past, func(s sample) (int64, bool) { return s.Areas[key], true })
			areas = append(areas, StoreArea{Layer: layer, Name: name, Bytes: size, BytesPerDay: growth})
		}
	}
	slices.SortFunc(areas, func(a, b StoreArea) int {
		return cmp.Or(rank(a.Layer)-rank(b.Layer), rank(a.Name)-rank(b.Name), strings.Compare(a.Layer+a.Name, b.Layer+b.Name))
	})
	return areas
}

func rank(name string) int {
	order := []string{layout.Uncompacted}
	for layer := range calls.Layer(calls.Layers) {
		order = append(order, layer.String())
	}
	for level := range rollup.Level(rollup.Levels) {
		order = append(order, level.String())
	}
	return slices.Index(append(order, name), name)
}
