// Package demo runs a server on the simulator's shop: a day of history, two faults, and live traffic.
package demo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/markers"
)

const (
	replayed = 24 * time.Hour
	window   = 5 * time.Minute
	// scrapeEvery gives each slot a scrape.
	scrapeEvery = calls.SlotSeconds * time.Second
	feed        = "simulated"
)

type demo struct {
	server    *server.Server
	plot      Plot
	shop      *simulator.Shop
	inventory string
	// past, while it is set, is the server's time.
	past atomic.Pointer[time.Time]
}

// Run serves until the context ends, and leaves nothing behind. It calls ready once the history can be asked about.
func Run(ctx context.Context, config server.Config, ready func(url string, plot Plot)) (err error) {
	folder, err := os.MkdirTemp("", "svcmap-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()

	now := time.Now()
	start := now.Add(-replayed).Truncate(window)
	d := &demo{plot: plotFor(now), inventory: filepath.Join(folder, "inventory.csv")}
	d.shop = simulator.NewShopWithFaults(d.plot.Deploy, d.plot.Failing, d.plot.Slow)
	config.DataDir = filepath.Join(folder, "data")
	config.Now = d.now
	config.Watches = watches()
	config.History = rollup.DefaultPolicy()
	config.Enrich = live.Config{Files: []string{d.inventory}, Poll: 100 * time.Millisecond}
	if d.server, err = server.New(config); err != nil {
		return err
	}
	if err := d.travelTo(start); err != nil {
		return err
	}
	if err := d.server.Start(ctx); err != nil {
		return err
	}
	if err = d.replay(ctx, start, now); err == nil {
		ready(d.server.URL(), d.plot)
		err = d.live(ctx, now)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, d.server.Drain())
}

func (d *demo) now() time.Time {
	if past := d.past.Load(); past != nil {
		return *past
	}
	return time.Now()
}

// travelTo sets the server's clock, and the inventory to that of the time.
func (d *demo) travelTo(at time.Time) error {
	d.past.Store(&at)
	return d.writeInventory(at)
}

func (d *demo) writeInventory(at time.Time) error {
	var inventory bytes.Buffer
	if err := d.shop.WriteInventory(&inventory, at); err != nil {
		return err
	}
	if err := os.WriteFile(d.inventory+".tmp", inventory.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(d.inventory+".tmp", d.inventory)
}

// replay lets the server see the change of health at the time of the failure, and then gives it the day's traffic.
func (d *demo) replay(ctx context.Context, start, end time.Time) error {
	p := d.server.Pipeline()
	if err := p.Settle(ctx); err != nil {
		return err
	}
	report := p.Env.Progress.Last()
	if err := d.travelTo(d.plot.Failing.Start); err != nil {
		return err
	}
	for enriched := false; !enriched; enriched = len(report.Enriched) > 0 {
		select {
		case <-report.Superseded:
			report = report.Next
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	d.past.Store(nil)
	if err := d.log(ctx, start, end); err != nil {
		return err
	}
	if err := p.Settle(ctx); err != nil {
		return err
	}
	return d.relive(ctx, end)
}

func (d *demo) live(ctx context.Context, from time.Time) error {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case to := <-ticks:
			if err := d.log(ctx, from, to); err != nil {
				return err
			}
			if d.plot.Failing.ActiveAt(from) != d.plot.Failing.ActiveAt(to) {
				if err := d.writeInventory(to); err != nil {
					return err
				}
			}
			from = to
			if to.Second() == 0 {
				if err := watch.Evaluate(ctx, d.server.Pipeline().Env, to); err != nil {
					return err
				}
			}
		}
	}
}

// log stores the shop's deploys, and its flows, spans and metrics, which are read as any input is.
func (d *demo) log(ctx context.Context, from, to time.Time) error {
	for _, marker := range d.plot.markers(from, to) {
		if err := markers.Add(ctx, d.server.Pipeline().Env.Store, marker, to); err != nil {
			return err
		}
	}
	inputs := []func(io.Writer) error{
		func(w io.Writer) error { return d.shop.Log(from, to).Write(w, simulator.AWS) },
		d.shop.Traces(from, to).Write,
	}
	for _, at := range d.scrapes(from, to) {
		inputs = append(inputs, func(w io.Writer) error { return d.shop.WriteMetrics(w, at) })
	}
	into := d.server.Pipeline().Source
	batch := into.Begin(summing.Rules{Feed: feed, NeedTime: true})
	options := readers.Options{Others: into.Layers, Divert: func(name, format string, content io.Reader) error {
		return batch.Others.Read(name, format, content, ctx.Err)
	}}
	for _, write := range inputs {
		content, writer := io.Pipe()
		go func() { writer.CloseWithError(write(writer)) }()
		err := readers.Split(feed, content, options, func(chunk flow.Chunk) error { return chunk.Decode(batch) })
		if err = errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return batch.Commit(ctx, source.Claims{})
}

// scrapes lists the times in [from, to) at which the mesh is scraped: the last second of each window and, from the
// deploy on, of each slot.
func (d *demo) scrapes(from, to time.Time) (times []time.Time) {
	for second := from.Unix(); second < to.Unix(); second++ {
		at := time.Unix(second, 0)
		every := scrapeEvery
		if at.Before(d.plot.Deploy) {
			every = window
		}
		if (second+1)%int64(every.Seconds()) == 0 {
			times = append(times, at)
		}
	}
	return times
}
