package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/inventory/consulwatch"
	"github.com/svcmap/svcmap/internal/inventory/journal"
	"github.com/svcmap/svcmap/internal/inventory/kubewatch"
	"github.com/svcmap/svcmap/internal/inventory/live"
)

func (f *serveFlags) addInventories(flags *pflag.FlagSet) {
	watched := &f.Inventories
	flags.StringArrayVar(&f.Enrich.Files, "inventory", nil, "`file` that says who holds which address, read again when it changes; repeatable")
	addCheckedList(flags, "kubernetes", "`cluster` to watch: in-cluster or KUBECONFIG, then [,context=C][,network=N]; repeatable", func(text string) error {
		var c kubewatch.Config
		err := parseLiveSource(text, &c.Kubeconfig, map[string]*string{"context": &c.Context, "network": &c.Network})
		watched.Kubernetes = append(watched.Kubernetes, c)
		return err
	})
	addCheckedList(flags, "consul-catalog", "Consul `agent` to read the catalog from: HOST:PORT[,datacenter=D][,network=N]; repeatable", func(text string) error {
		var c consulwatch.Config
		err := parseLiveSource(text, &c.Address, map[string]*string{"datacenter": &c.Datacenter, "network": &c.Network})
		watched.Consul = append(watched.Consul, c)
		return err
	})
	flags.StringVar(&watched.ConsulToken, "consul-catalog-token", "", "ACL `token` for --consul-catalog")
	addTLSFlags(flags, &watched.ConsulTLS, "consul-catalog", "the catalog's agent")
	flags.IntVar(&watched.History, "inventory-history", journal.DefaultLimit, "most ended holdings of addresses to keep from --kubernetes and --consul-catalog")
	flags.StringVar(&f.Enrich.URL, "properties-url", "", "`URL` of further properties of services, in any inventory format")
	flags.StringVar(&f.Enrich.Token, "properties-token", "", "bearer `token` for --properties-url")
	flags.DurationVar(&f.Enrich.Refresh, "properties-refresh", live.DefaultRefresh, "time between requests to --properties-url")
	config.Secret(flags, "consul-catalog-token")
}

// checkedList is a repeatable flag that also hands each value to add.
type checkedList struct {
	pflag.Value
	pflag.SliceValue
	add func(string) error
}

func (l checkedList) String() string { return strings.Join(l.GetSlice(), " ") }

func (l checkedList) Set(text string) error { return cmp.Or(l.add(text), l.Value.Set(text)) }

func addCheckedList(flags *pflag.FlagSet, name, usage string, add func(string) error) {
	flags.StringArray(name, nil, usage)
	flag := flags.Lookup(name)
	list, _ := flag.Value.(pflag.SliceValue)
	flag.Value = checkedList{flag.Value, list, add}
	flag.DefValue = ""
}

// parseLiveSource reads PLACE[,OPTION=VALUE]...
func parseLiveSource(text string, place *string, options map[string]*string) error {
	parts := strings.Split(text, ",")
	if *place = strings.TrimSpace(parts[0]); *place == "" || strings.HasPrefix(*place, "--") {
		return errors.New("say first where the source is")
	}
	for _, part := range parts[1:] {
		name, value, _ := strings.Cut(part, "=")
		option := options[strings.ToLower(strings.TrimSpace(name))]
		if value = strings.TrimSpace(value); option == nil || value == "" || *option != "" {
			return fmt.Errorf("%q is not one of %s=VALUE, each given once", part, strings.Join(slices.Sorted(maps.Keys(options)), "=VALUE, "))
		}
		*option = value
	}
	return nil
}
