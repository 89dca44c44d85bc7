package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/server/pipeline"
)

func serveCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a server that takes flow logs and keeps their history",
		Long:  "Run a member: embedded by default, or part of a cluster with --consul and --store. SIGTERM drains it.",
		Example: `  svcmap serve --data ./svcmap-data --inventory hosts.csv --follow /var/log/flows
  svcmap serve --consul 127.0.0.1:8500 --store postgres://db/svcmap --kafka 'kafka://broker:9092/flows?region=eu'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := flags.resolve()
			if err != nil {
				return err
			}
			config.OwnsProcess = true
			member, err := server.New(config)
			if err != nil {
				return err
			}
			ctx := untilSignal(command.Context())
			if err := member.Start(ctx); err != nil {
				return failed(err)
			}
			return failed(member.Wait(ctx))
		},
	}
	flags.add(command.Flags())
	return command
}

func (f *serveFlags) resolve() (_ server.Config, err error) {
	config := f.Config
	for _, url := range f.topics {
		topic, err := kafka.ParseURL(url, pipeline.Formats())
		if err != nil {
			return config, fmt.Errorf("--kafka: %w", err)
		}
		config.Kafka = append(config.Kafka, topic)
	}
	var badInput, badIPC, badHistory error
	config.History, badHistory = f.history.resolve()
	config.IPC, badIPC = f.ipc.resolve()
	config.Input, badInput = f.input.options()
	config.Logger, err = f.log.logger()
	return config, errors.Join(badInput, badIPC, badHistory, err)
}

// untilSignal ends at the first SIGINT or SIGTERM. A second one ends the process at once.
func untilSignal(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
