package main

import (
	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/server/api"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "svcmap",
		Short: "Map which service depends on which, from flow logs, metrics and traces",
		Example: `  svcmap demo                              # try it on a simulated shop
  svcmap map logs/ --inventory hosts.csv   # one map from files, with no server
  svcmap blast-radius payments --from -7d  # ask a running server`,
		Version:       describeBuild(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Make a map", demoCommand(), mapCommand(), serveCommand(), ingestCommand(), agentCommand())
	for _, title := range []api.Group{api.WholeMap, api.ServiceOrEdge, api.Reports} {
		group(string(title), queryCommands(title)...)
	}
	group("Operate", append(watchCommands(), clusterCommand(), storeCommand())...)
	root.AddCommand(versionCommand())
	configure(root)
	return root
}
