package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/feeds/metrics"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/internal/server"
)

// mappingFlags names the files that say what a user's own metrics mean.
type mappingFlags []string

func (f *mappingFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar((*[]string)(f), "metric-mappings", nil, "YAML `file` that says what further metrics mean; repeatable")
}

// table is nil without a file, so that the built-in table is read only when there are metrics.
func (f mappingFlags) table() (*mapping.Table, error) {
	if len(f) == 0 {
		return nil, nil
	}
	table, err := mapping.Load(f...)
	if err != nil {
		return nil, fmt.Errorf("--metric-mappings: %w", err)
	}
	return table, nil
}

type ipcFlags struct {
	mappings         mappingFlags
	targets, streams []string
	interval         time.Duration
}

func (f *ipcFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.targets, "scrape", nil, "`URL` of metrics to scrape, with any labels to add as #name=value&name=value; repeatable")
	flags.DurationVar(&f.interval, "scrape-interval", metrics.DefaultInterval, "time between scrapes of a target")
	flags.StringArrayVar(&f.streams, "sse", nil, "`URL` of a stream of metrics as Server-Sent Events; repeatable")
	f.mappings.add(flags)
	config.Secret(flags, "scrape", "sse")
}

func (f *ipcFlags) resolve() (server.IPCConfig, error) {
	table, badTable := f.mappings.table()
	targets, badTarget := remotes("scrape", f.targets)
	streams, badStream := remotes("sse", f.streams)
	return server.IPCConfig{Mappings: table, Targets: targets, Streams: streams, Interval: f.interval}, errors.Join(badTable, badTarget, badStream)
}

func remotes(flag string, urls []string) (all []metrics.Remote, err error) {
	for i, url := range urls {
		remote, err := metrics.ParseRemote(url)
		if err != nil {
			return nil, fmt.Errorf("--%s number %d: %w", flag, i+1, err)
		}
		all = append(all, remote)
	}
	return all, nil
}
