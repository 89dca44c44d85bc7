package main

import (
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func silencesCommand() *cobra.Command {
	x := newExchange("silences", "List, add and end maintenance windows, in which alerts are not sent", cobra.NoArgs)
	x.RunE = func(command *cobra.Command, _ []string) error {
		var answer struct {
			Silences []servicemap.Silence `json:"silences"`
		}
		if err := x.call(command, http.MethodGet, api.AlertsPath, nil, &answer); err != nil {
			return err
		}
		return x.print(&answer, func() error { return render.Silences(os.Stdout, answer.Silences...) })
	}
	return x.Command
}

func addSilenceCommand() *cobra.Command {
	x := newExchange("add [SERVICE]", "Silence the alerts about a service or a source, or else all", cobra.MatchAll(cobra.MaximumNArgs(1), noneEmpty))
	var request api.NewSilence
	x.Flags().StringVar(&request.From, "start", "", "`time`: RFC 3339, Unix seconds, or from now such as +2h (default: now)")
	x.Flags().StringVar(&request.To, "for", "1h", "`length` such as 30m or 2d, or the time at which it ends")
	x.Flags().StringVar(&request.Rule, "rule", "", "silence only this `rule`")
	x.Flags().StringVar(&request.Comment, "comment", "", "`text` that says why")
	x.Flags().BoolVar(&request.AllowUnknown, "allow-unknown", false, "take a service that does not exist yet")
	x.RunE = func(_ *cobra.Command, service []string) error {
		request.Service = strings.Join(service, "")
		var added servicemap.Silence
		if err := x.post(api.SilencesPath, request, &added); err != nil {
			return err
		}
		return x.print(&added, func() error { return render.Silences(os.Stdout, added) })
	}
	return x.Command
}

func endSilenceCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{Use: "end ID", Short: "End a maintenance window", Args: cobra.MatchAll(cobra.ExactArgs(1), noneEmpty)}
	server.add(command.Flags())
	command.RunE = func(command *cobra.Command, id []string) error {
		return server.call(command, http.MethodDelete, api.SilencesPath+"/"+url.PathEscape(id[0]), nil, nil)
	}
	return command
}
