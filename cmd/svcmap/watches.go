package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/config"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/watchapi"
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

func watchCommands() []*cobra.Command {
	alerts, silences, markers := alertsCommand(), silencesCommand(), markersCommand()
	alerts.AddCommand(testReceiverCommand())
	silences.AddCommand(addSilenceCommand(), endSilenceCommand())
	markers.AddCommand(addMarkerCommand())
	return []*cobra.Command{alerts, silences, markers}
}

// exchange is a command that makes one request, and prints the answer.
type exchange struct {
	serverFlags
	*cobra.Command
	format string
}

func newExchange(use, short string, arguments cobra.PositionalArgs) *exchange {
	x := &exchange{Command: &cobra.Command{Use: use, Short: short, Args: arguments}}
	x.Flags().StringVar(&x.format, "format", "table", "output: table, json")
	x.add(x.Flags())
	x.PreRunE = func(*cobra.Command, []string) error {
		if x.format = strings.ToLower(x.format); x.format != "table" && x.format != "json" {
			return fmt.Errorf("--format %q is not one of table, json", x.format)
		}
		return nil
	}
	return x
}

func (x *exchange) post(path string, request, into any) error {
	c, err := x.client()
	if err != nil {
		return err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return blame(c.Do(x.Context(), http.MethodPost, path, nil, http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(body), into))
}

func (x *exchange) print(answer any, table func() error) error {
	if x.format == "json" {
		return failed(render.JSON(os.Stdout, answer))
	}
	return failed(table())
}

func alertsCommand() *cobra.Command {
	x := newExchange("alerts", "List the alerts that the watches have raised", cobra.NoArgs)
	resolved := x.Flags().Bool("resolved", false, "list the latest resolved alerts too")
	x.RunE = func(command *cobra.Command, _ []string) error {
		var answer servicemap.Alerts
		if err := x.call(command, http.MethodGet, watchapi.AlertsPath, nil, &answer); err != nil {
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
		err := server.call(command, http.MethodPost, watchapi.TestPath, url.Values{"receiver": names}, nil)
		if err == nil {
			fmt.Printf("%s took the test alert.\n", render.Text(names[0]))
		}
		return err
	}
	return command
}

func silencesCommand() *cobra.Command {
	x := newExchange("silences", "List, add and end maintenance windows, in which alerts are not sent", cobra.NoArgs)
	x.RunE = func(command *cobra.Command, _ []string) error {
		var answer struct {
			Silences []servicemap.Silence `json:"silences"`
		}
		if err := x.call(command, http.MethodGet, watchapi.AlertsPath, nil, &answer); err != nil {
			return err
		}
		return x.print(&answer, func() error { return render.Silences(os.Stdout, answer.Silences...) })
	}
	return x.Command
}

func addSilenceCommand() *cobra.Command {
	x := newExchange("add [SERVICE]", "Silence the alerts about a service or a source, or else all", cobra.MatchAll(cobra.MaximumNArgs(1), noneEmpty))
	var request watchapi.NewSilence
	x.Flags().StringVar(&request.From, "start", "", "`time`: RFC 3339, Unix seconds, or from now such as +2h (default: now)")
	x.Flags().StringVar(&request.To, "for", "1h", "`length` such as 30m or 2d, or the time at which it ends")
	x.Flags().StringVar(&request.Rule, "rule", "", "silence only this `rule`")
	x.Flags().StringVar(&request.Comment, "comment", "", "`text` that says why")
	x.RunE = func(_ *cobra.Command, service []string) error {
		request.Service = strings.Join(service, "")
		var added servicemap.Silence
		if err := x.post(watchapi.SilencesPath, request, &added); err != nil {
			return err
		}
		return x.print(&added, func() error { return render.Silences(os.Stdout, added) })
	}
	return x.Command
}

// noneEmpty keeps an unset variable in a script from meaning all services.
func noneEmpty(_ *cobra.Command, arguments []string) error {
	if slices.ContainsFunc(arguments, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return errors.New("an argument is empty")
	}
	return nil
}

func endSilenceCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{Use: "end ID", Short: "End a maintenance window", Args: cobra.MatchAll(cobra.ExactArgs(1), noneEmpty)}
	server.add(command.Flags())
	command.RunE = func(command *cobra.Command, id []string) error {
		return server.call(command, http.MethodDelete, watchapi.SilencesPath+"/"+url.PathEscape(id[0]), nil, nil)
	}
	return command
}
