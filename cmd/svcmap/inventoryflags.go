package main

import (
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/enrich"
)

func (f *serveFlags) addInventories(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Enrich.Files, "inventory", nil, "`file` that says who holds which address, read again when it changes; repeatable")
	flags.StringVar(&f.Enrich.URL, "properties-url", "", "`URL` of further properties of services, in any inventory format")
	flags.StringVar(&f.Enrich.Token, "properties-token", "", "bearer `token` for --properties-url")
	flags.DurationVar(&f.Enrich.Refresh, "properties-refresh", enrich.DefaultRefresh, "time between requests to --properties-url")
}
