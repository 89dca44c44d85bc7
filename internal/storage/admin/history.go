package admin

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

const daysPerPeriod = float64(topology.WindowsPerPeriod*topology.WindowSeconds) / (24 * 60 * 60)

// addHistory says how much history each resolution holds, and so what a day costs there.
func (a *Admin) addHistory(ctx context.Context, areas []StoreArea) error {
	days := map[string]float64{}
	for layer := range calls.Layer(calls.Layers) {
		manifest, err := catalog.Manifest(ctx, a.config.Store, layer)
		if err != nil {
			return err
		}
		for _, period := range manifest.Within(manifest.Stored()) {
			for level := period.Held; level < rollup.Levels && !period.Uncompacted; level++ {
				name := level.String()
				if level == rollup.Windows && period.Cold {
					name = cold
				}
				days[areaKey(layer.String(), name)] += daysPerPeriod
			}
		}
	}
	for i := range areas {
		if area := &areas[i]; days[areaKey(area.Layer, area.Name)] > 0 {
			area.HistoryDays = days[areaKey(area.Layer, area.Name)]
			area.BytesPerHistoryDay = int64(float64(area.Bytes) / area.HistoryDays)
		}
	}
	return nil
}
