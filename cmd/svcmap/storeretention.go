package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/storage/admin"
)

func retentionCommand() *cobra.Command {
	var change admin.RetentionChange
	x := newExchange("retention [SETTING...]", "Change how long the store keeps history", noneEmpty)
	x.Long = "Replace the store's retention with the settings, which are as --retention of serve takes them. " +
		"A change that would delete history is only described, unless --yes is given. It needs the admin token."
	x.Flags().BoolVar(&change.TrustClock, "trust-clock", false, "take the server's clock for right, after a long outage")
	x.Flags().BoolVar(&change.Confirm, "yes", false, "make the change though it deletes history")
	x.RunE = func(_ *cobra.Command, settings []string) error {
		change.Retention = settings
		var outcome admin.RetentionOutcome
		if err := x.post(admin.RetentionPath, change, &outcome); err != nil {
			return err
		}
		if err := x.print(outcome, func() error { return outcome.WriteText(os.Stdout) }); err != nil || outcome.Applied {
			return err
		}
		return failed(errors.New("nothing was changed; repeat with --yes to delete this history"))
	}
	return x.Command
}
