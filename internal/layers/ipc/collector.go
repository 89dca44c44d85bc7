package ipc

import (
	"fmt"
	"math"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// largestCount is the last whole number that a float holds exactly.
const largestCount = 1 << 53

// Rules says which samples a Collector takes, and where they go. Times are Unix nanoseconds.
type Rules struct {
	// Input names what is read, for the problems found in it.
	Input  string
	Shards int
	// Now is given to samples that carry no time. Unless it is zero, those an hour ahead of it are skipped.
	Now int64
	// Earliest is the time, in Unix seconds, before which samples are too old to keep.
	Earliest int64
}

// Place is one shard of one window.
type Place struct {
	Window topology.Window
	Shard  int
}

// Collector gathers the samples that matter by window and by application. One goroutine uses it at a time.
type Collector struct {
	*Catalog
	Rules
	// Parts is the samples so far.
	Parts map[Place]*messages.Samples
	// Line is where the decoder stands.
	Line int64
	// Invalid counts the samples that are malformed or in the future.
	Invalid uint64

	// last is where the last sample went. Only consecutive samples share a listing of their family.
	last struct {
		family *family
		place  Place
		part   *messages.Samples
	}
	accepted, irrelevant uint64
	tally                summing.Tally
}

// Collect returns an empty collector.
func (c *Catalog) Collect(rules Rules) *Collector {
	rules.Shards = max(rules.Shards, 1)
	return &Collector{Catalog: c, Rules: rules, Parts: map[Place]*messages.Samples{}}
}

// Records accounts for the samples so far.
func (c *Collector) Records() *servicemap.Records {
	all := summing.Tally{Accepted: c.accepted}
	all.Add(c.tally.Records())
	if c.irrelevant > 0 {
		all.Add(&servicemap.Records{Skipped: map[string]uint64{string(Irrelevant): c.irrelevant}})
	}
	return all.Records()
}

// Size is about how many bytes the parts take when stored.
func (c *Collector) Size() (bytes int) {
	for _, part := range c.Parts {
		bytes += 128*len(part.Families) + 26*len(part.Times) + 16*len(part.Targets)
	}
	return bytes
}

// Reset forgets the samples so far, and their account.
func (c *Collector) Reset() {
	line := c.Line
	*c = *c.Collect(c.Rules)
	c.Line = line
}

// Ignore accounts for samples that no mapping reads.
func (c *Collector) Ignore(samples int) { c.irrelevant += uint64(samples) }

// Malformed accounts for a record that cannot be read.
func (c *Collector) Malformed(err error) {
	c.Invalid++
	c.tally.Add(&servicemap.Records{
		Skipped:  map[string]uint64{string(flow.Malformed): 1},
		Problems: []servicemap.Problem{{Input: c.Input, Line: c.Line, Detail: err.Error()}},
	})
}

// Add takes one sample of a series.
func (c *Collector) Add(series Series, at int64, value float64) {
	if c.admits(series, at, value) {
		c.accepted++
		c.put(series.family, series.bound, at, value)
	}
}

// admits accounts for the sample unless it is one to keep.
func (c *Collector) admits(series Series, at int64, value float64) bool {
	switch {
	case series.skipped != "":
		c.skip(series.skipped)
	case IsStale(value):
		c.skip(Stale)
	case at < 0:
		c.Malformed(errTime)
	case c.Now != 0 && at > c.Now+int64(time.Hour):
		c.Invalid++
		c.skip(flow.Future)
	case at/int64(time.Second) < c.Earliest:
		c.Invalid++
		c.skip(flow.TooOld)
	case series.family == nil:
		c.irrelevant++
		if value == 1 {
			c.Scraped(series.target, at)
		}
	case !isCount(value):
		c.Malformed(fmt.Errorf("%v is not a count", value))
	case math.IsNaN(series.bound):
		c.Malformed(errBound)
	default:
		return true
	}
	return false
}

func isCount(value float64) bool { return value >= 0 && value <= largestCount }

func (c *Collector) skip(reason flow.Reason) {
	if reason == Irrelevant {
		c.irrelevant++
		return
	}
	if c.tally.Skipped == nil {
		c.tally.Skipped = map[string]uint64{}
	}
	c.tally.Skipped[string(reason)]++
}

// Scraped tells every shard of a scrape that succeeded, since the target's first series may belong to any.
func (c *Collector) Scraped(target uint64, at int64) {
	for shard := range c.Shards {
		part := c.part(Place{WindowOf(at), shard})
		part.Targets = append(part.Targets, target)
		part.Scraped = append(part.Scraped, at)
	}
}

func (c *Collector) put(f *family, bound float64, at int64, value float64) {
	last := &c.last
	place := Place{Window: WindowOf(at)}
	if f != last.family || place.Window != last.place.Window {
		if c.Shards > 1 {
			place.Shard = topology.Partition(f.application, c.Shards)
		}
		if last.part == nil || place != last.place {
			last.place = place
			last.part = c.part(place)
		}
		last.family = f
		last.part.Ids = append(last.part.Ids, f.id)
		last.part.Families = append(last.part.Families, f.encoded)
	}
	Append(last.part, uint32(len(last.part.Ids)-1), bound, at, value)
}

func (c *Collector) part(at Place) *messages.Samples {
	if c.Parts[at] == nil {
		c.Parts[at] = &messages.Samples{}
	}
	return c.Parts[at]
}
