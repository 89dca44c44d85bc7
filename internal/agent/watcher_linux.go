package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/agent/deliver"
	"github.com/svcmap/svcmap/internal/agent/dns"
	"github.com/svcmap/svcmap/internal/agent/host"
	"github.com/svcmap/svcmap/internal/agent/ledger"
	"github.com/svcmap/svcmap/internal/agent/probe"
	"github.com/svcmap/svcmap/internal/agent/process"
)

// longestSweep is well within the ten seconds for which conntrack keeps a connection that was reset.
const longestSweep = 2500 * time.Millisecond

// watcher moves counts from the kernel to the spool.
type watcher struct {
	Config
	kernel  *probe.Probe
	ledger  *ledger.Ledger
	spool   *deliver.Spool
	metrics *metrics
	own     ownConnections
	// processes and hosts are nil where they are not named.
	processes *process.Table
	hosts     *dns.Book

	links     host.Links
	misses    probe.Misses
	lastSweep time.Time
	warned    map[string]time.Time
}

func newWatcher(c Config, kernel *probe.Probe) *watcher {
	spool := deliver.NewSpool(int(c.Spool))
	now := time.Now()
	return &watcher{
		Config: c, kernel: kernel, ledger: ledger.New(c.Observer, c.Network, now, c.Connections), spool: spool,
		metrics: newMetrics(spool), lastSweep: now, warned: map[string]time.Time{},
		own: ownConnections{toServer: c.Kafka == nil},
	}
}

func (w *watcher) run(ctx context.Context) error {
	changed, err := host.WatchLinks(ctx)
	if err != nil {
		return fmt.Errorf("watching for new interfaces: %w", err)
	}
	if err := w.watchNames(); err != nil {
		return err
	}
	if err := w.attach(); err != nil && w.kernel.Attached() == 0 {
		return err
	}
	w.reattach()
	w.Logger.Info("watching", "interfaces", w.kernel.Attached(), "observer", w.Observer)
	w.report(w.Interval)

	sweeps := int((w.Interval + longestSweep - 1) / longestSweep)
	ticker := time.NewTicker(w.Interval / time.Duration(sweeps))
	defer ticker.Stop()
	for done := 0; ; {
		select {
		case <-changed:
			w.reattach()
		case <-ticker.C:
			done++
			w.reattach()
			if err := w.sweep(); err != nil {
				return err
			}
			if done%sweeps == 0 || w.ledger.Sums() >= w.Connections {
				w.report(w.Interval)
			}
		case <-ctx.Done():
			defer w.report(0)
			return w.sweep()
		}
	}
}

func (w *watcher) attach() error {
	links, err := host.ListLinks()
	if err != nil {
		return fmt.Errorf("listing interfaces: %w", err)
	}
	w.links = links
	err = w.kernel.Attach(links.Matching(w.Interfaces))
	w.metrics.interfaces.Set(float64(w.kernel.Attached()))
	return err
}

func (w *watcher) reattach() {
	w.warnOf("an interface is not watched", w.attach())
	if w.kernel.Attached() == 0 {
		w.warn("no interface matches --interface yet", "patterns", w.Interfaces)
	}
}

func (w *watcher) sweep() error {
	sightings, err := w.kernel.Read()
	if err != nil {
		return fmt.Errorf("reading the kernel's counts: %w", err)
	}
	w.metrics.connections.Set(float64(w.kernel.Connections()))
	w.own.hideFrom(w.ledger)
	if len(sightings) > 0 {
		w.ledger.Add(sightings, w.describe())
	}
	return w.noteMisses()
}

// report spools the sums, and a status which says when the next is due.
func (w *watcher) report(next time.Duration) {
	var answers []ledger.Answer
	if w.hosts != nil {
		answers = w.hosts.TakePrivate()
	}
	if dropped := w.spool.Add(append(w.ledger.Status(time.Now(), next, answers), w.ledger.Drain()...)); dropped > 0 {
		w.warn("the spool is full, so its oldest records are dropped", "dropped_so_far", w.spool.Stats().Dropped)
	}
}

func (w *watcher) noteMisses() error {
	misses, err := w.kernel.Misses()
	if err != nil {
		return fmt.Errorf("reading the kernel's count of misses: %w", err)
	}
	now := time.Now()
	uncounted := misses.TableFull - w.misses.TableFull
	if uncounted > 0 {
		w.spool.Lost(w.lastSweep, now, uncounted)
		w.warn("packets go uncounted: raise --max-connections", "uncounted_so_far", misses.TableFull)
	}
	w.metrics.uncounted.WithLabelValues("table_full").Add(float64(uncounted))
	w.metrics.uncounted.WithLabelValues("unreadable").Add(float64(misses.Unreadable - w.misses.Unreadable))
	w.misses = misses
	w.lastSweep = now
	return nil
}

func (w *watcher) warnOf(what string, err error) {
	if err != nil {
		w.warn(what, "error", err)
	}
}

// warn logs a lasting trouble once in ten minutes.
func (w *watcher) warn(what string, args ...any) {
	if time.Since(w.warned[what]) > 10*time.Minute {
		w.warned[what] = time.Now()
		w.Logger.Warn(what, args...)
	}
}
