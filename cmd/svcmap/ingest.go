package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/feeds/follow"
	httpfeed "github.com/svcmap/svcmap/internal/feeds/http"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/render"
)

type ingestFlags struct {
	server   serverFlags
	input    inputFlags
	format   string
	follow   bool
	retryFor time.Duration
}

func ingestCommand() *cobra.Command {
	var f ingestFlags
	command := &cobra.Command{
		Use:   "ingest INPUT...",
		Short: "Send flow logs to a server",
		Long: "Send files, folders or standard input (-) to a server, and wait until queries show them.\n" +
			"Running it again counts nothing twice, even if files were renamed, compressed, joined or have grown.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			sender, err := f.sender(paths)
			if err != nil {
				return err
			}
			files, err := readers.Files(paths)
			if err != nil {
				return failed(err)
			}
			if f.follow {
				sender.RetryFor = 0
				folders := &follow.Folders{Sender: sender, Paths: paths}
				return failed(folders.Run(untilSignal(command.Context())))
			}
			return failed(f.send(untilSignal(command.Context()), sender, files))
		},
	}
	flags := command.Flags()
	f.server.add(flags)
	f.input.add(flags)
	flags.StringVar(&f.format, "format", "table", "output: table, json (which also prints the account of records on standard output)")
	flags.BoolVar(&f.follow, "follow", false, "keep sending the files that arrive or grow")
	flags.DurationVar(&f.retryFor, "retry-for", time.Minute, "how long the server may be unavailable; 0 means for ever, as with --follow")
	config.Own(flags, "follow")
	config.Own(flags, "format")
	return command
}

func (f *ingestFlags) sender(paths []string) (_ *upload.Sender, err error) {
	if f.format, err = chooseFormat(f.format, []string{"table", "json"}); err != nil {
		return nil, err
	}
	if f.follow && slices.Contains(paths, readers.Stdin) {
		return nil, errors.New("--follow is for files and folders; standard input is sent as it arrives")
	}
	options, badInput := f.input.options()
	server, err := f.server.client()
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	sender := &upload.Sender{To: httpfeed.Remote(server), Options: options, RetryFor: f.retryFor, Logger: logger}
	return sender, errors.Join(badInput, err)
}

func (f *ingestFlags) send(ctx context.Context, sender *upload.Sender, files []readers.File) error {
	var finish func()
	sender.Progress, finish = progressBar(files)
	report, err := sender.Send(ctx, files)
	if err == nil {
		err = sender.Settle(ctx)
	}
	finish()
	records := report.Records()
	render.Records(os.Stderr, records)
	if report.Known > 0 {
		fmt.Fprintf(os.Stderr, "Left out: %s that the server had already\n", render.Bytes(uint64(report.Known)))
	}
	if len(report.Waiting) > 0 {
		fmt.Fprintln(os.Stderr, "Not counted: records too old or in the future; send them again once they are neither")
	}
	for _, failure := range report.Failures {
		fmt.Fprintln(os.Stderr, "Failed:", render.Text(failure.Error()))
	}
	if f.format == "json" {
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(map[string]any{"records": records, "known_bytes": report.Known}))
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w; run it again to go on", err)
	case len(report.Failures) > 0:
		return fmt.Errorf("%d of %d inputs failed", len(report.Failures), len(files))
	case records.Read == records.Skipped[string(flow.StrayFile)] && report.Known == 0:
		return errors.New("the input holds no usable record")
	}
	return nil
}
