package main

import (
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/server/api"
)

func flagName(p api.Parameter) string { return strings.ReplaceAll(p.Name, "_", "-") }

// declare adds a flag for each parameter. The server checks their values.
func declare(flags *pflag.FlagSet, parameters []api.Parameter) {
	backquotes := strings.NewReplacer("{", "`", "}", "`")
	for _, p := range parameters {
		usage := backquotes.Replace(p.Help)
		switch p.Kind {
		case reflect.Slice:
			flags.StringArray(flagName(p), nil, usage)
		case reflect.Bool:
			flags.Bool(flagName(p), p.Default == "true", usage)
		case reflect.Int, reflect.Uint64:
			usual, _ := strconv.Atoi(p.Default) // no default is zero
			flags.Int(flagName(p), usual, usage)
		default:
			flags.String(flagName(p), p.Default, usage)
		}
	}
}

// given reads the flags that differ from their defaults, which are the server's.
func given(flags *pflag.FlagSet, parameters []api.Parameter) url.Values {
	values := url.Values{}
	for _, p := range parameters {
		flag := flags.Lookup(flagName(p))
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values[p.Name] = list.GetSlice()
		} else if value := flag.Value.String(); value != flag.DefValue {
			values.Set(p.Name, value)
		}
	}
	return values
}
