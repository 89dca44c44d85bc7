// Player is built inside the tree of the first release. It plays the script on its standard input on that release's
// pipeline, where a test can choose the clock and the write at which the work stops.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors/source"
	"github.com/svcmap/svcmap/internal/blobs"
	"github.com/svcmap/svcmap/internal/enrich"
	"github.com/svcmap/svcmap/internal/history"
	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/pipeline"
	"github.com/svcmap/svcmap/internal/readers"
	"github.com/svcmap/svcmap/internal/summing"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

// These types are described in script_test.go.
type (
	script struct {
		Store     struct{ DataDir, URL, Blobs string }
		Shards    int
		ColdAfter time.Duration
		Stages    []stage
	}
	stage struct {
		Now       time.Time
		Inventory []string
		Inputs    [][]byte
		Settle    bool
		Tidy      []time.Duration
		Cut       cut
	}
	cut struct {
		Write string
		After int
	}
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var s script
	must(json.NewDecoder(os.Stdin).Decode(&s))
	config := engines.Config{DataDir: s.Store.DataDir}
	if s.Store.URL != "" {
		config.URLs = []string{s.Store.URL}
	}
	store, err := engines.Open(context.Background(), config)
	must(err)
	for _, each := range s.Stages {
		s.play(context.Background(), sinktest.Wrap(store), each)
	}
	must(store.Close())
}

func (s *script) play(ctx context.Context, store *sinktest.Faulty, each stage) {
	directory, err := enrich.New(enrich.Config{Files: each.Inventory})
	must(err)
	policy := history.DefaultPolicy()
	policy.ColdAfter = history.Age(s.ColdAfter)
	var passed atomic.Int64
	p := pipeline.New(pipeline.Config{
		Store: store, Directory: directory, OnDemand: true, Shards: s.Shards, Blobs: blobs.Folder(s.Store.Blobs),
		History: policy, Now: func() time.Time { return each.Now.Add(time.Duration(passed.Load())) },
	})
	must(p.Start(ctx))
	for _, input := range each.Inputs {
		batch := p.Source.Begin(summing.Rules{Feed: "test"})
		divert := func(name, format string, content io.Reader) error {
			return batch.Others.Read(name, format, content, ctx.Err)
		}
		must(readers.NewDecoder(readers.Options{Others: p.Source.Layers, Divert: divert}).Decode("log", input, batch))
		must(batch.Commit(ctx, source.Claims{}))
	}
	reached := each.Cut.arm(store)
	if each.Settle {
		err = p.Settle(ctx)
	}
	for _, pause := range each.Tidy {
		passed.Add(int64(pause))
		err = errors.Join(err, p.Tidy(ctx))
	}
	if !reached.Load() {
		must(err)
		if each.Cut.Write != "" {
			log.Fatalf("the work ended before %+v", each.Cut)
		}
	}
	must(p.Stop(ctx))
}

// arm makes every write fail from the cut on.
func (c cut) arm(store *sinktest.Faulty) *atomic.Bool {
	var reached atomic.Bool
	expiring := false
	store.FailWrites(func(namespace string, batches []sinks.Batch) sinktest.Fault {
		name := namespace
		if namespace == layout.Control {
			var ledger messages.Ledger
			must(proto.Unmarshal(batches[0].Puts[0].Value, &ledger))
			expiring = ledger.Expiring != nil
			if !ledger.Open {
				name = "close"
			}
		} else if expiring {
			name = "expiry"
		}
		if name == c.Write {
			reached.CompareAndSwap(false, c.After == 0)
			c.After--
		}
		if reached.Load() {
			return sinktest.FailBefore
		}
		return sinktest.None
	})
	return &reached
}
