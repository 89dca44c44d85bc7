package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/status"
)

func clusterCommand() *cobra.Command {
	command := &cobra.Command{Use: "cluster", Short: "Inspect and operate the members"}
	command.AddCommand(
		reportCommand("status", "Show the members, their load, and what holds them up", status.StatusPath, &status.Cluster{}),
		reportCommand("bad-messages", "List the kept Kafka messages that could not be read", status.BadMessagesPath, &status.BadMessages{}),
		drainCommand(), dismissCommand(), retryCommand(), certsCommand(),
	)
	return command
}

func drainCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{
		Use:   "drain [MEMBER]",
		Short: "Make a member hand over its work and exit, as SIGTERM does",
		Long:  "Drain the member with this address in `svcmap cluster status`, or else the one at --server. It needs the admin token.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, members []string) error {
			// An unset variable in a script must not drain whichever member happens to answer.
			if len(members) == 1 && strings.TrimSpace(members[0]) == "" {
				return errors.New("MEMBER is empty")
			}
			var draining status.Draining
			if err := server.call(command, http.MethodPost, status.DrainPath, url.Values{"member": members}, &draining); err != nil {
				return err
			}
			fmt.Printf("Member %s is draining.\n", render.Text(draining.Member))
			return nil
		},
	}
	server.add(command.Flags())
	return command
}

func dismissCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{
		Use:   "dismiss MEMBER",
		Short: "Forget a member that has died and will not be back",
		Long:  "Take the missing member with this address out of `svcmap cluster status`. It needs the admin token.",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, members []string) error {
			var dismissed status.Dismissed
			if err := server.call(command, http.MethodPost, status.DismissPath, url.Values{"member": members}, &dismissed); err != nil {
				return err
			}
			fmt.Printf("Member %s is dismissed.\n", render.Text(dismissed.Member))
			return nil
		},
	}
	server.add(command.Flags())
	return command
}

func retryCommand() *cobra.Command {
	var server serverFlags
	var discard bool
	command := &cobra.Command{
		Use:   "retry",
		Short: "Try again the records that a fault has held up",
		Long:  "Have every lane try at once what it has set aside or failed to derive. It needs the admin token.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var retried status.Retried
			query := url.Values{"discard": {strconv.FormatBool(discard)}}
			if err := server.call(command, http.MethodPost, status.RetryPath, query, &retried); err != nil {
				return err
			}
			for _, lane := range retried.HeldLanes {
				fmt.Println(lane)
			}
			if len(retried.HeldLanes) > 0 {
				return failed(errors.New("some records are still held up"))
			}
			fmt.Println("Nothing is held up.")
			return nil
		},
	}
	server.add(command.Flags())
	command.Flags().BoolVar(&discard, "discard", false, "give up the segments that fail again; answers keep a gap for them")
	return command
}

func certsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "certs DIR",
		Short: "Make the certificates with which members authenticate each other",
		Long:  "Write a certificate and key that all members can share. The folder's authority signs them; one is made if there is none.",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, arguments []string) error {
			files, err := certs.Write(arguments[0])
			if err != nil {
				return failed(err)
			}
			fmt.Printf("Start each member with:\n  --cluster-ca %q --cluster-cert %q --cluster-key %q\n", files.CA, files.Cert, files.Key)
			fmt.Println("Members do not need ca-key.pem. Keep it safe, to renew their certificate.")
			return nil
		},
	}
}
