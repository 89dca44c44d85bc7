package admin

import (
	"context"
	"time"
)

// StoreStatus is the state of the store.
type StoreStatus struct {
	// Refusal is present while the store refuses new records, and says why.
	Refusal string `json:"refusal,omitempty"`
	Sizes
	Retention []StoreRule `json:"retention"`
	// KnownTime is present while the member's clock is in doubt. History then expires by the earlier of the two.
	KnownTime time.Time `json:"known_time,omitzero"`
	// ColdAfter is the age at which five-minute blocks go to the cold tier, and absent if they never do.
	ColdAfter string      `json:"cold_after,omitempty"`
	Rollup    StoreRollup `json:"rollup"`
	Migrations
}

// Sizes is one measurement. The bytes of areas and namespaces are estimates, and leave out the engines' overheads.
type Sizes struct {
	MeasuredAt time.Time        `json:"measured_at"`
	TotalBytes int64            `json:"total_bytes"`
	Areas      []StoreArea      `json:"areas"`
	Namespaces []StoreNamespace `json:"namespaces"`
	Engines    []StoreEngine    `json:"engines"`
	Growth     []StoreDay       `json:"growth"`
	// DiskFullAt is the earliest of the engines'.
	DiskFullAt time.Time `json:"disk_full_at,omitzero"`
}

// StoreArea is one kind of stored thing.
type StoreArea struct {
	Layer string `json:"layer" doc:"Empty for what the layers share."`
	Name  string `json:"name" doc:"A resolution such as 5m, or what else is there."`
	Bytes int64  `json:"bytes"`
	// HistoryDays is how much compacted history a resolution holds, in steps of six hours. Other areas lack both.
	HistoryDays        float64 `json:"history_days,omitempty"`
	BytesPerHistoryDay int64   `json:"bytes_per_history_day,omitempty"`
	// BytesPerDay is its growth over the last week, and absent until the store has been measured for an hour.
	BytesPerDay *int64 `json:"growth_bytes_per_day,omitempty"`
}

// StoreNamespace is what can be migrated by itself.
type StoreNamespace struct {
	Name   string `json:"name"`
	Engine string `json:"engine"`
	Bytes  int64  `json:"bytes"`
}

// StoreEngine is a folder or a set of databases that is in use.
type StoreEngine struct {
	Engine    string `json:"engine"`
	UsedBytes int64  `json:"used_bytes"`
	// FreeBytes is absent for PostgreSQL, unless a capacity is set.
	FreeBytes   *int64 `json:"free_bytes,omitempty"`
	BytesPerDay *int64 `json:"growth_bytes_per_day,omitempty"`
	// FullAt is absent if it is not known, or more than five years off.
	FullAt time.Time `json:"full_at,omitzero"`
}

// StoreDay is what the store grew by from its first measurement on a day, in UTC, to the next day's or to now.
type StoreDay struct {
	Day         string `json:"day"`
	GrowthBytes int64  `json:"growth_bytes"`
	EndBytes    int64  `json:"end_bytes"`
}

// StoreRule says for how long something is kept.
type StoreRule struct {
	Layer string `json:"layer"`
	Name  string `json:"name"`
	Kept  string `json:"kept" doc:"Such as 36h, 14d or forever."`
}

// StoreRollup is how far the member that was asked has summed its input, since it started.
type StoreRollup struct {
	Records uint64 `json:"records"`
	Rows    uint64 `json:"stored_rows"`
	// Ratio is absent until a row is stored.
	Ratio float64 `json:"ratio,omitempty"`
}

// Status measures the store, unless it has just done so.
func (a *Admin) Status(ctx context.Context) (*StoreStatus, error) {
	m, err := a.measured(ctx, 0)
	if err != nil {
		return nil, err
	}
	migrations, err := a.migrations(ctx)
	if err != nil {
		return nil, err
	}
	status := &StoreStatus{Sizes: m.Sizes, Migrations: *migrations, Retention: a.rules()}
	if clock := a.config.History().Clock(); clock.Doubted > 0 {
		status.KnownTime = clock.Known.UTC().Truncate(time.Second)
	}
	if err := a.Room(); err != nil {
		status.Refusal = err.Error()
	}
	if after := a.config.History().Policy().ColdAfter; after != 0 {
		status.ColdAfter = after.String()
	}
	status.Rollup, err = a.rollup()
	return status, err
}

// rollup reads the member's own metrics, so that the status and the dashboards cannot disagree.
func (a *Admin) rollup() (rollup StoreRollup, err error) {
	families, err := a.config.Metrics.Gather()
	sum := func(name, label, value string) (total uint64) {
		for _, family := range families {
			for _, series := range family.Metric {
				for _, pair := range series.Label {
					if family.GetName() == name && pair.GetName() == label && pair.GetValue() == value {
						total += uint64(series.Counter.GetValue())
					}
				}
			}
		}
		return total
	}
	rollup = StoreRollup{Records: sum("svcmap_records_total", "outcome", "accepted"), Rows: sum("svcmap_rows_total", "stage", "source")}
	if rollup.Rows > 0 {
		rollup.Ratio = float64(rollup.Records) / float64(rollup.Rows)
	}
	return rollup, err
}
