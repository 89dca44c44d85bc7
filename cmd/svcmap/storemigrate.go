package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/storage/admin"
)

const migrationPoll, migrationReport = 250 * time.Millisecond, 5 * time.Second

func migrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Move the store, or some of its namespaces, to PostgreSQL while it is in use",
		Long: "The steps are start, promote and retire; until the last, rollback and cancel undo them. They need the admin token. " +
			"The members do the work, and go on with it if this command is stopped.",
		Example: `  svcmap store migrate start --target postgres://svcmap@db/svcmap
  svcmap store migrate promote
  svcmap store migrate retire`,
	}
	step := func(name, short string) *cobra.Command {
		return migrationStep(name, short, http.MethodPost, "/"+name, nil)
	}
	command.AddCommand(
		startMigrationCommand(),
		step("promote", "Make the new engine answer, and keep the old one up to date"),
		step("rollback", "Make the old engine answer again, with no write lost"),
		step("retire", "Let go of the old engine; this cannot be undone"),
		step("cancel", "Give up a migration that is not promoted"),
		migrationStep("wait", "Follow the migration until it needs the operator", http.MethodGet, "", nil),
	)
	return command
}

func startMigrationCommand() *cobra.Command {
	var start admin.Start
	command := migrationStep("start", "Shadow writes to a new engine, copy the rest to it, and compare the two", http.MethodPost, "", func() ([]byte, error) {
		if len(start.Target) == 0 {
			return nil, errors.New("give --target, the URL of an empty database")
		}
		return json.Marshal(start)
	})
	flags := command.Flags()
	flags.StringArrayVar(&start.Target, "target", nil, "postgres:// `URL` as the members reach it, repeated to spread over several; or home, to bring namespaces back")
	flags.StringSliceVar(&start.Namespaces, "namespace", nil, "`names` of the namespaces to move (default: everything)")
	config.Secret(flags, "target")
	config.Own(flags, "namespace")
	return command
}

func migrationStep(use, short, method, path string, body func() ([]byte, error)) *cobra.Command {
	var server serverFlags
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	detach := command.Flags().Bool("detach", false, "return at once, and leave the step to the members")
	server.add(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		var request []byte
		c, err := server.client()
		if err == nil && body != nil {
			request, err = body()
		}
		if err != nil {
			return err
		}
		state := &admin.Migrations{}
		err = c.Do(command.Context(), method, admin.MigrationPath+path, nil, nil, bytes.NewReader(request), state)
		if err == nil && !*detach {
			state, err = awaitMigration(command.Context(), c, state)
		}
		if err != nil {
			return blame(err)
		}
		err = state.WriteText(os.Stdout)
		if state.Migration != nil && state.Migration.Failure != "" {
			err = errors.New("the engines were not switched")
		}
		return failed(err)
	}
	return command
}

// awaitMigration reports each new phase, and the progress of a long one.
func awaitMigration(ctx context.Context, c *client.Client, state *admin.Migrations) (*admin.Migrations, error) {
	var version uint64
	var shown string
	var shownAt time.Time
	for !state.Resting() {
		if step := state.Migration.Step(); state.MappingVersion != version || step != shown && time.Since(shownAt) > migrationReport {
			version = state.MappingVersion
			shown = step
			shownAt = time.Now()
			fmt.Fprintln(os.Stderr, render.Text(step))
		}
		time.Sleep(migrationPoll)
		state = &admin.Migrations{}
		if err := c.Do(ctx, http.MethodGet, admin.MigrationPath, nil, nil, nil, state); err != nil {
			fmt.Fprintln(os.Stderr, "The migration goes on whenever a member runs; follow it with `svcmap store migrate wait`.")
			return nil, err
		}
	}
	return state, nil
}
