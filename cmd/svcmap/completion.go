package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCompletion tells the shell what the arguments and flags take. It goes by their help, so the two cannot differ.
func addCompletion(command *cobra.Command) {
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = completeArguments
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		// It fails only for a flag that has a completion of its own.
		_ = command.RegisterFlagCompletionFunc(flag.Name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return completeFlag(flag)
		})
	})
}

func completeArguments(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	switch {
	case strings.Contains(command.Use, "INPUT"), strings.Contains(command.Use, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	case strings.Contains(command.Use, "DIR"):
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// choices finds the values in help such as "output: a, b", "a, b or c" and "one of a, b (default: a)".
const choices = `(?:^|: |^one of )((?:[a-z0-9-]+(?:, | or ))+[a-z0-9-]+)(?: \(|$)`

func completeFlag(flag *pflag.Flag) ([]string, cobra.ShellCompDirective) {
	takes, help := pflag.UnquoteUsage(flag)
	switch takes {
	case "file", "path":
		return nil, cobra.ShellCompDirectiveDefault
	case "folder":
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	if found := regexp.MustCompile(choices).FindStringSubmatch(help); found != nil {
		return strings.Split(strings.ReplaceAll(found[1], " or ", ", "), ", "), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}
