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
		Long:  "Run a server with a day of simulated traffic, an incident, and live traffic. Its store is temporary.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			f.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			err := demo.Run(untilSignal(command.Context()), f.Config, func(url string, incident time.Time) {
				introduce(command.OutOrStdout(), url, incident)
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

func introduce(w io.Writer, url string, incident time.Time) {
	at := incident.UTC().Format(time.RFC3339)
	program := os.Args[0]
	fmt.Fprintf(w, "A simulated shop, with a day of history and live traffic, is at %s\n", url)
	fmt.Fprintf(w, "At %s a deploy made checkout slow. In another terminal, try:\n\n", at)
	if url != "http://"+server.DefaultListen {
		fmt.Fprintf(w, "  export SVCMAP_SERVER=%s\n", url)
	}
	for _, line := range []string{
		"graph",
		"diff --before-from -2h --before-to " + at + " --from " + at,
		"explain checkout recommendations",
		"blast-radius recommendations",
		"unhealthy web --from " + at,
		"alerts",
		"coverage",
	} {
		fmt.Fprintf(w, "  %s %s\n", program, line)
	}
	fmt.Fprintln(w, "\nCtrl-C stops it and removes its data.")
}
