// Package journal keeps what live inventories have said in the store, and gives every member the same inventory.
//
// Changes go to one log, which all members read. Each member may watch a source, but only the one that holds its lease
// writes, so that a member which lags does not undo what another wrote. Every write is conditional.
package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/sinks"
)

// DefaultLimit is the default of Config.Limit.
const DefaultLimit = 500_000

// Source is a live inventory. No method waits for the network.
type Source interface {
	// Name is the Source of its statements, and the same on every member.
	Name() string
	// Version changes when the facts may have. It is zero while they are not known to be current.
	Version() uint64
	// Facts returns all that hold now, and some that are known to have ended. It reports false as Version does zero.
	Facts() ([]fact.Fact, bool)
}

// Config describes a Journal.
type Config struct {
	Store   sinks.Store
	Sources []Source
	// Shared says that other members use the store.
	Shared bool
	// Limit is how many ended facts are kept at most.
	Limit int
	Now   func() time.Time
}

// Journal is not safe for concurrent use.
type Journal struct {
	Config
	member string
	leases map[string]*lease
	// written is the version of each source that the log is known to match.
	written map[string]uint64
	started bool
	state
	files
}

// New returns a journal that has read nothing.
func New(config Config, content []inventory.File, inv *inventory.Inventory) *Journal {
	config.Limit = cmp.Or(config.Limit, DefaultLimit)
	if config.Now == nil {
		config.Now = time.Now
	}
	j := &Journal{Config: config, member: rand.Text(), written: map[string]uint64{}}
	j.base = inv
	j.SetFiles(content, inv)
	return j
}

// Step reads what others wrote, and writes what changed here. After an error, the next step makes up for it.
func (j *Journal) Step(ctx context.Context) error {
	if err := j.readLeases(ctx); err != nil {
		return err
	}
	filesErr := settled(j.shareFiles(ctx))
	if err := j.catchUp(ctx); err != nil {
		return err
	}
	errs := []error{filesErr, settled(j.doubtPods(ctx))}
	for _, source := range j.Sources {
		errs = append(errs, settled(j.record(ctx, source)))
	}
	return errors.Join(append(errs, settled(j.endAbandoned(ctx)), settled(j.compact(ctx)))...)
}

// settled drops a conflict, which only means that another member came first.
func settled(err error) error {
	if errors.Is(err, sinks.ErrConflict) {
		return nil
	}
	return err
}

// Inventory returns the files and the history. The pointer changes only when one of them has.
func (j *Journal) Inventory() *inventory.Inventory {
	if j.overlay == nil {
		return j.base
	}
	return j.overlay.Inventory()
}
