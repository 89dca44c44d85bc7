// Package ipc turns samples of metrics into the facts of the IPC layer. Its subpackages decode them, receive them,
// and count calls from them.
package ipc

import (
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/messages"
)

// The reasons for skipping a sample, besides those of package flow.
const (
	// Irrelevant is a sample that no mapping reads.
	Irrelevant flow.Reason = "irrelevant"
	// Unnamed is a sample whose labels do not name both ends.
	Unnamed flow.Reason = "unnamed"
	// Stale is a sender's mark that a series has ended.
	Stale flow.Reason = "stale"
)

// Up is the series in which a scraper says whether a scrape succeeded.
const Up = "up"

// Series is what the labels of a series mean.
type Series struct {
	family *family
	// bound is a bucket's, and unit a histogram's, in seconds.
	bound, unit float64
	// target is set for Up.
	target  uint64
	skipped flow.Reason
}

// family is a messages.Family as a Collector needs it.
type family struct {
	id          uint64
	encoded     []byte
	application string
}

func familyOf(described *messages.Family) *family {
	encoded, _ := described.MarshalVT() // it cannot fail for a message of scalars
	return &family{described.Id, encoded, Application(described)}
}

// Origin is what an input knows of a series besides its labels. Each part is optional.
type Origin struct {
	// Target identifies the process, where labels do not.
	Target uint64
	// Start is when the counter was zero, in Unix nanoseconds.
	Start int64
	Delta bool
	// Alone says that other series tell nothing of when this one was missing.
	Alone bool
	// Pushed says that the series came by OTLP.
	Pushed bool
}

// Catalog remembers what series mean, so that their labels are read once. It is safe for concurrent use.
type Catalog struct {
	table    *mapping.Table
	series   memo[Series]
	families memo[Series]
}

// NewCatalog returns a catalog that knows no series yet. A nil table means the built-in one.
func NewCatalog(table *mapping.Table) *Catalog {
	if table == nil {
		table = mapping.Builtin()
	}
	return &Catalog{table: table}
}

// Wants reports whether a metric of this name can matter. The name must be mapping.Normal.
func (c *Catalog) Wants(name string) bool { return name == Up || c.table.Knows(name) }

// Recall returns the series that was remembered under a hash of its encoded name and labels.
func (c *Catalog) Recall(key uint64) (Series, bool) { return c.series.get(key) }

// Remember keeps a series for Recall.
func (c *Catalog) Remember(key uint64, series Series) { c.series.put(key, series) }

// Resolve reads the labels of a series. It keeps none of the strings, and names must be mapping.Normal.
func (c *Catalog) Resolve(name string, labels mapping.Labels, origin Origin) Series {
	if name == Up {
		if labels.Get("instance") == "" {
			return Series{skipped: Irrelevant}
		}
		return Series{target: TargetOf(labels)}
	}
	id := identity(name, labels, origin)
	series, known := c.families.get(id)
	if !known {
		series = c.describe(id, name, labels, origin)
		c.families.put(id, series)
	}
	if series.unit != 0 {
		series.bound = math.NaN()
		if bound, err := strconv.ParseFloat(labels.Get("le"), 64); err == nil {
			series.bound = bound * series.unit
		}
	}
	return series
}

func (c *Catalog) describe(id uint64, name string, labels mapping.Labels, origin Origin) Series {
	family, unit := c.table.Describe(name, labels)
	switch {
	case family == nil:
		return Series{skipped: Irrelevant}
	case !IsNamed(family):
		return Series{skipped: Unnamed}
	}
	family.Id = id
	family.Target = TargetOf(labels) + origin.Target
	family.Start = origin.Start
	family.Delta = origin.Delta
	if origin.Alone {
		family.Target = id
	}
	family.Provenance = provenanceOf(family, labels, origin)
	if Digest(labels, namesReplica) != 0 {
		isReplica := func(label mapping.Label) bool { return namesReplica(label.Name) }
		family.Provenance.Original = identity(name, slices.DeleteFunc(slices.Clone(labels), isReplica), origin)
	}
	return Series{family: familyOf(family), unit: unit}
}

// identity does not depend on the order of the labels, and is the same for all buckets of a histogram.
func identity(name string, labels mapping.Labels, origin Origin) uint64 {
	seed := origin.Target + uint64(origin.Start)
	if origin.Delta {
		seed++
	}
	return xxh3.HashStringSeed(name, seed+Digest(labels, func(name string) bool { return name != "le" && name != "__name__" }))
}

// TargetOf is a hash of the labels that say what was scraped.
func TargetOf(labels mapping.Labels) uint64 {
	names := []string{
		"job", "instance", "cluster", "prometheus", "prometheus_replica", "__replica__",
		"pod", "k8s_pod_name", "host", "host_name", "service_instance_id", "nf_node",
	}
	return Digest(labels, func(name string) bool { return slices.Contains(names, name) })
}

// Digest is a hash of the chosen labels, whatever their order. An empty label is the same as none.
func Digest(labels mapping.Labels, chosen func(name string) bool) (sum uint64) {
	for _, label := range labels {
		if label.Value != "" && chosen(label.Name) {
			sum += xxh3.HashStringSeed(label.Value, xxh3.HashString(label.Name))
		}
	}
	return sum
}
