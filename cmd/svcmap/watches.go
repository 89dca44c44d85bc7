package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func watchCommands() []*cobra.Command {
	alerts := alertsCommand()
	silences := silencesCommand()
	markers := markersCommand()
	alerts.AddCommand(testReceiverCommand())
	silences.AddCommand(addSilenceCommand(), endSilenceCommand())
	markers.AddCommand(addMarkerCommand())
	return []*cobra.Command{alerts, silences, markers}
}

func alertsCommand() *cobra.Command {
	x := newExchange("alerts", "List the alerts that the watches have raised", cobra.NoArgs)
	resolved := x.Flags().Bool("resolved", false, "list the latest resolved alerts too")
	x.RunE = func(command *cobra.Command, _ []string) error {
		var answer servicemap.Alerts
		if err := x.call(command, http.MethodGet, api.AlertsPath, nil, &answer); err != nil {
			return err
		}
		answer.Alerts = slices.DeleteFunc(answer.Alerts, func(alert servicemap.Alert) bool { return !*resolved && !alert.Resolved.IsZero() })
		defer render.WatchStatus(os.Stderr, &answer)
		return x.print(&answer, func() error { return render.Alerts(os.Stdout, answer.Alerts) })
	}
	return x.Command
}

func testReceiverCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{Use: "test RECEIVER", Short: "Have the server send a receiver a test alert", Args: cobra.ExactArgs(1)}
	server.add(command.Flags())
	command.RunE = func(command *cobra.Command, names []string) error {
		err := server.call(command, http.MethodPost, api.TestReceiverPath, url.Values{"receiver": names}, nil)
		if err == nil {
			fmt.Printf("%s took the test alert.\n", render.Text(names[0]))
		}
		return err
	}
	return command
}
