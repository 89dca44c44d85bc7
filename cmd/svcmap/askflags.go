package main

import (
	"net/url"
	"strings"

	"github.com/spf13/pflag"
)

// parameter is a flag that is passed on as the query parameter of its name. The server checks its value.
type parameter struct {
	name string
	// usual gives the flag its type and default: a string, a list of them, a bool or an int.
	usual any
	usage string
}

// declare adds the flags, and returns a function that reads those that differ from their defaults, which are the server's.
func declare(flags *pflag.FlagSet, parameters []parameter) func() url.Values {
	for _, p := range parameters {
		switch usual := p.usual.(type) {
		case string:
			flags.String(p.name, usual, p.usage)
		case []string:
			flags.StringArray(p.name, usual, p.usage)
		case bool:
			flags.Bool(p.name, usual, p.usage)
		case int:
			flags.Int(p.name, usual, p.usage)
		}
	}
	return func() url.Values {
		values := url.Values{}
		for _, p := range parameters {
			flag := flags.Lookup(p.name)
			name := strings.ReplaceAll(p.name, "-", "_")
			if list, ok := flag.Value.(pflag.SliceValue); ok {
				values[name] = list.GetSlice()
			} else if value := flag.Value.String(); value != flag.DefValue {
				values.Set(name, value)
			}
		}
		return values
	}
}

func timeParameters(usualRange string) []parameter {
	return []parameter{
		{"from", "", "start `time`: RFC 3339, Unix seconds, or a time ago such as -6h (default: " + usualRange + " before --to)"},
		{"to", "", "end `time` (default: now)"},
		{"at", "", "`time` at which properties are read (default: --to)"},
		{"layers", "", "`list` of layers: network, ipc, trace (default: all)"},
	}
}

func limitParameter(usual string) parameter {
	return parameter{"limit", 0, "show only the first `N` (default: " + usual + ")"}
}

func depthParameter(usual int) parameter {
	return parameter{"depth", usual, "how many calls to follow; 0 for all"}
}

func hideParameter() parameter {
	return parameter{"hide", []string{}, "take the nodes with `PROPERTY=VALUE` off the map; repeatable"}
}

func hopsParameter() parameter {
	return parameter{"hops", false, "use the physical hops, with intermediaries as nodes"}
}

func filterParameters(more ...parameter) []parameter {
	return append(more, parameter{"filter", []string{}, "keep only `PROPERTY=VALUE` or PROPERTY!=VALUE; repeatable"}, hideParameter())
}

func viewParameters(more ...parameter) []parameter {
	return append(more, hopsParameter(), parameter{"open-internet", false, "show each unnamed public address as a node"})
}

func mapParameters(more ...parameter) []parameter {
	return viewParameters(append(filterParameters(more...),
		parameter{"both-ends", false, "keep an edge only if both its ends match --filter"},
		parameter{"group-by", "", "merge the nodes that share a `property`"},
		parameter{"expand", []string{}, "show the nodes of the group with this `value` one by one; repeatable"},
	)...)
}

func orderedParameters(more ...parameter) []parameter {
	return append(mapParameters(more...), parameter{"order", "", "order of the edges: `name`, bytes, packets or requests"})
}
