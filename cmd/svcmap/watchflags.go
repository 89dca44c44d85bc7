package main

import (
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/server"
)

func (f *serveFlags) addWatches(flags *pflag.FlagSet) {
	usual := server.DefaultWatches()
	flags.StringArrayVar(&f.Watches.Receivers, "receiver", nil, "`NAME=[FORMAT:]URL` of a webhook for alerts, in the format generic, slack or alertmanager; repeatable")
	flags.StringVar(&f.Watches.Page, "public-url", "", "`URL` at which people reach the page, for the links in alerts")
	flags.DurationVar(&f.Watches.Every, "watch-every", usual.Every, "time between evaluations of the watches; 0 turns them off")
	flags.DurationVar(&f.Watches.Learn, "watch-learn", usual.Learn, "how long a service is watched before a change in its dependencies is news")
	flags.DurationVar(&f.Watches.Delay, "watch-delay", usual.Delay, "how late records may arrive before they count as missing")
	config.Secret(flags, "receiver")
}
