package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/server/demo"
)

func demoCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run a server with a simulated shop",
		Long:  "Run a server with a day of simulated traffic, two faults that recur, and live traffic. Its store is temporary.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			f.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			err := demo.Run(untilSignal(command.Context()), f.Config, func(url string, plot demo.Plot) {
				introduce(command.OutOrStdout(), url, plot)
			})
			if errors.Is(err, syscall.EADDRINUSE) {
				err = fmt.Errorf("%w; --listen 127.0.0.1:0 picks a free port", err)
			}
			return failed(err)
		},
	}
	f.addAccess(command.Flags())
	return command
}

func introduce(w io.Writer, url string, plot demo.Plot) {
	stamp := func(at time.Time) string { return at.UTC().Format(time.RFC3339) }
	at := stamp(plot.Deploy)
	program := os.Args[0]
	fmt.Fprintf(w, "A simulated shop, with a day of history and live traffic, is at %s\n", url)
	fmt.Fprintf(w, "At %s a deploy made checkout depend on recommendations.\n", at)
	fmt.Fprintf(w, "Since %s %s fails, and since %s %s is slow.\n",
		stamp(plot.Failing.Start), plot.Failing.Service, stamp(plot.Slow.Start), plot.Slow.Service)
	fmt.Fprintf(w, "Each fault lasts %.0f minutes in every %.0f. In another terminal, try:\n\n",
		plot.Failing.Lasts.Minutes(), plot.Failing.Every.Minutes())
	if url != "http://"+server.DefaultListen {
		fmt.Fprintf(w, "  export SVCMAP_SERVER=%s\n", url)
	}
	for _, line := range []string{
		"diagnose",
		"graph",
		"diff --before-from -2h --before-to " + at + " --from " + at,
		"explain checkout recommendations",
		"blast-radius recommendations",
		"top --services --order latency --from -5m",
		"alerts",
		"coverage",
	} {
		fmt.Fprintf(w, "  %s %s\n", program, line)
	}
	fmt.Fprintln(w, "\nCtrl-C stops it and removes its data.")
}
