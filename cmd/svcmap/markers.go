package main

import (
	"fmt"
	"net/http"
	"os"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
)

func markersCommand() *cobra.Command {
	x := newExchange("markers", "List and add the deploys on the time line", cobra.NoArgs)
	parameters := []api.Parameter{
		{Name: "from", Help: "start {time}: RFC 3339, Unix seconds, or a time ago such as -6h (default: -7d)"},
		{Name: "to", Help: "end {time} (default: now)"},
		{Name: "service", Help: "list only the markers of the service with this {name}, and those of all"},
		{Name: "limit", Kind: reflect.Int, Help: "show only the first {N} (default: 1000)"},
	}
	declare(x.Flags(), parameters)
	x.RunE = func(command *cobra.Command, _ []string) error {
		var answer api.ListedMarkers
		if err := x.call(command, http.MethodGet, api.MarkersPath, given(x.Flags(), parameters), &answer); err != nil {
			return err
		}
		warn(answer.Warnings)
		if answer.More {
			defer fmt.Fprintln(os.Stderr, "There are earlier ones; a higher --limit or an earlier --to shows them.")
		}
		return x.print(&answer, func() error { return render.Markers(os.Stdout, answer.Markers.Markers...) })
	}
	return x.Command
}

func addMarkerCommand() *cobra.Command {
	x := newExchange("add [SERVICE] TEXT", "Mark a deploy of a service, or an event that concerns all", cobra.MatchAll(cobra.RangeArgs(1, 2), noneEmpty))
	x.Example = `  svcmap markers add checkout "Deployed v2.14.0" --url https://ci.example.com/runs/812`
	var request api.NewMarker
	x.Flags().StringVar(&request.Time, "time", "", "RFC 3339, Unix seconds, or a `time` ago such as -10m (default: now)")
	x.Flags().StringVar(&request.URL, "url", "", "`URL` that the page links to")
	x.Flags().BoolVar(&request.AllowUnknown, "allow-unknown", false, "give no warning if the service does not exist yet")
	x.RunE = func(_ *cobra.Command, arguments []string) error {
		request.Text = arguments[len(arguments)-1]
		if len(arguments) == 2 {
			request.Service = arguments[0]
		}
		var added api.AddedMarker
		if err := x.post(api.MarkersPath, request, &added); err != nil {
			return err
		}
		warn(added.Warnings)
		return x.print(&added, func() error { return render.Markers(os.Stdout, added.Marker) })
	}
	return x.Command
}

func warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "Warning:", render.Text(warning))
	}
}
