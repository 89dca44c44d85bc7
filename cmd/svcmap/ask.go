package main

import (
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// serverFlags says which server to call.
type serverFlags struct{ server, token, ca string }

func (f *serverFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.server, "server", "http://127.0.0.1:7070", "the server's `URL`")
	flags.StringVar(&f.token, "token", "", "bearer `token`; SVCMAP_TOKEN keeps it out of the process list")
	flags.StringVar(&f.ca, "ca", "", "PEM `file` of the authorities to trust for an https server")
}

func (f *serverFlags) client() (*client.Client, error) { return client.New(f.server, f.token, f.ca) }

func queryCommands() []*cobra.Command {
	var server serverFlags
	var format, from, to string
	command := &cobra.Command{Use: "graph", Short: "Print the map", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		c, err := server.client()
		if err != nil {
			return err
		}
		var m servicemap.Map
		if err := c.Do(command.Context(), http.MethodGet, "/v1/graph", map[string][]string{"from": {from}, "to": {to}}, nil, nil, &m); err != nil {
			return failed(err)
		}
		defer render.Status(os.Stderr, &m.Status)
		return failed(render.Map(os.Stdout, format, &m))
	}}
	server.add(command.Flags())
	command.Flags().StringVar(&format, "format", "table", "output")
	command.Flags().StringVar(&from, "from", "", "start")
	command.Flags().StringVar(&to, "to", "", "end")
	return []*cobra.Command{command}
}
