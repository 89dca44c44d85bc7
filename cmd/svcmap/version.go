package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/base/version"
)

func describeBuild() string {
	return fmt.Sprintf("%s (%s, %s/%s)", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this binary",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), "svcmap version", describeBuild())
		},
	}
}
