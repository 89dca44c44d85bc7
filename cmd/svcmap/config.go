package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/config"
)

// configure gives all commands what they have in common.
func configure(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		configureEach(command)
	}
	config.Install(root)
}

func configureEach(command *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{command.Flags(), command.PersistentFlags()} {
		if flags.Lookup("token") != nil && flags.Lookup("token-file") == nil {
			config.Secret(flags, "token")
		}
	}
	// Left alone, a group answers an unknown sub-command with its help and success.
	if !command.Runnable() {
		command.Args = cobra.NoArgs
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	for _, sub := range command.Commands() {
		configureEach(sub)
	}
}
