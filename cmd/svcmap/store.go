package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/storage/admin"
)

func (f *serveFlags) addStorage(flags *pflag.FlagSet) {
	flags.Var((*config.Bytes)(&f.Storage.Capacity), "store-capacity", "room for the store, to forecast when it is full (default: the disk of --data; unknown for --store)")
	flags.BoolVar(&f.Storage.AbandonBlobs, "abandon-blobs", false, "start though --blobs has changed, and the new place lacks the store's files")
}

func storeCommand() *cobra.Command {
	command := &cobra.Command{Use: "store", Short: "Inspect, back up, restore and migrate the store"}
	command.AddCommand(
		reportCommand("status", "Show the store's size, what it keeps, its growth and its migrations", admin.StatusPath, &admin.StoreStatus{}),
		retentionCommand(), backupCommand(), restoreCommand(), verifyCommand(), migrateCommand(),
	)
	return command
}

func verifyCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check a backup, or the live store",
		Long: "With FILE (- is standard input), check that a backup is whole and undamaged. Without it, have the server read every " +
			"value and blob of its store, which needs the admin token.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			if len(files) == 1 {
				from, err := readBackup(files[0], verifyBackup)
				if err == nil {
					fmt.Printf("The backup is whole: %s.\n", describeBackup(from))
				}
				return err
			}
			var verdict admin.StoreCheck
			if err := server.call(command, http.MethodPost, admin.VerifyPath, nil, &verdict); err != nil {
				return err
			}
			if err := verdict.WriteText(os.Stdout); err != nil || len(verdict.Problems) == 0 {
				return failed(err)
			}
			return failed(errors.New("parts of the store cannot be read"))
		},
	}
	server.add(command.Flags())
	return command
}
