// Command simulate writes a simulated fleet's flow log, inventory and true graph.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/svcmap/svcmap/internal/simulator"
)

type options struct {
	config                  simulator.Config
	fleet, format           string
	flows, inventory, truth string
	shuffle                 bool
}

func main() {
	o := options{config: simulator.Standard()}
	c := &o.config
	flag.StringVar(&o.fleet, "fleet", "direct", "direct, mixed (every difficulty) or shop (the demo's, with its incident half-way)")
	flag.StringVar(&o.format, "format", string(simulator.AWS), fmt.Sprint("one of ", simulator.Formats()))
	flag.StringVar(&o.flows, "flows", "-", "`file` for the flow log; - is standard output")
	flag.StringVar(&o.inventory, "inventory", "", "`file` for the inventory")
	flag.StringVar(&o.truth, "truth", "", "`file` for the true graph")
	flag.BoolVar(&o.shuffle, "shuffle", false, "write the records in random order")
	flag.Uint64Var(&c.Seed, "seed", c.Seed, "seed of the fleet and the shuffle")
	flag.IntVar(&c.Services, "services", c.Services, "number of services")
	flag.IntVar(&c.AddressesPerService, "addresses", c.AddressesPerService, "addresses of each service")
	flag.IntVar(&c.Edges, "edges", c.Edges, "number of edges")
	flag.IntVar(&c.Connections, "connections", c.Connections, "number of connections; a direct one gives four records")
	flag.Float64Var(&c.Zipf, "zipf", c.Zipf, "exponent of the edges' popularity")
	flag.TextVar(&c.Start, "start", c.Start, "`time` of the first traffic, in RFC 3339")
	flag.DurationVar(&c.Duration, "duration", c.Duration, "how long the traffic lasts")
	flag.Parse()
	if err := o.run(); err != nil {
		fmt.Fprintln(os.Stderr, "simulate:", err)
		os.Exit(1)
	}
}

func (o options) run() error {
	log, inventory, err := o.build()
	if err != nil {
		return err
	}
	return errors.Join(
		save(o.inventory, inventory),
		save(o.truth, func(w io.Writer) error { return json.NewEncoder(w).Encode(log.Truth()) }),
		save(o.flows, func(w io.Writer) error {
			if o.shuffle {
				return log.Export(w, simulator.Format(o.format), max(o.config.Seed, 1))
			}
			return log.Export(w, simulator.Format(o.format), 0)
		}),
	)
}

func (o options) build() (log *simulator.Log, inventory func(io.Writer) error, err error) {
	switch o.fleet {
	case "shop":
		start := o.config.Start
		end := o.config.Start.Add(o.config.Duration)
		shop := simulator.NewShop(start.Add(o.config.Duration / 2).Truncate(time.Second))
		return shop.Log(start, end), func(w io.Writer) error { return shop.WriteInventory(w, end) }, nil
	case "mixed":
		o.config.Mix = simulator.Everything()
	case "direct":
	default:
		return nil, nil, fmt.Errorf("unknown fleet %q", o.fleet)
	}
	fleet, err := simulator.Generate(o.config)
	if err != nil {
		return nil, nil, err
	}
	return &fleet.Log, fleet.WriteInventory, nil
}

func save(path string, write func(io.Writer) error) error {
	switch path {
	case "":
		return nil
	case "-":
		return write(os.Stdout)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
