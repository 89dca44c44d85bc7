package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/config"
)

// configure gives all commands what they have in common.
func configure(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		configureEach(command)
	}
	config.Install(root)
	fill := root.PersistentPreRunE
	root.PersistentPreRunE = func(command *cobra.Command, arguments []string) error {
		if describesProgram(command) {
			return nil
		}
		return fill(command, arguments)
	}
}

// describesProgram is true of the commands that must work even when the configuration is broken.
func describesProgram(command *cobra.Command) bool {
	name := strings.Fields(command.CommandPath())[1]
	return slices.Contains([]string{"help", "version", "completion", cobra.ShellCompRequestCmd}, name)
}

func configureEach(command *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{command.Flags(), command.PersistentFlags()} {
		if flags.Lookup("token") != nil && flags.Lookup("token-file") == nil {
			config.Secret(flags, "token")
		}
	}
	addExamples(command)
	addCompletion(command)
	// Left alone, a group answers an unknown sub-command with its help and success.
	if !command.Runnable() {
		command.Args = cobra.NoArgs
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	for _, sub := range command.Commands() {
		configureEach(sub)
	}
}
