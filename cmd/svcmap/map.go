package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/oneshot"
	"github.com/svcmap/svcmap/internal/server/page"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const policiesFormat = "network-policies"

func mapCommand() *cobra.Command {
	var hops, denied, openInternet bool
	var format, layers string
	var files fileFlags
	formats := append(mapFormats(), "html", policiesFormat)
	command := &cobra.Command{
		Use:   "map INPUT...",
		Short: "Print the map of some flow logs, traces or metrics",
		Long:  "Read files, folders or standard input (-), and print which service calls which. Nothing is stored.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if format, err = chooseFormat(format, formats); err != nil {
				return err
			}
			job, err := files.job()
			if err != nil {
				return err
			}
			if job.Layers, err = query.ParseLayers(layers); err != nil {
				return err
			}
			job.Hops = hops
			job.Denied = denied
			job.OpenInternet = openInternet
			files.paths = paths
			return failed(printMap(command.Context(), job, &files, format))
		},
	}
	flags := command.Flags()
	flags.StringVar(&format, "format", "table", "output: "+strings.Join(formats, ", "))
	flags.StringVar(&layers, "layers", "", "`list` of layers: network, ipc, trace (default: all)")
	flags.BoolVar(&hops, "hops", false, "show the physical hops, with intermediaries as nodes")
	flags.BoolVar(&denied, "denied", false, "also list blocked attempts")
	flags.BoolVar(&openInternet, "open-internet", false, "show each unnamed public address as a node")
	files.add(flags)
	return command
}

func printMap(ctx context.Context, job oneshot.Job, files *fileFlags, format string) error {
	write, err := mapWriter(format, &job)
	if err != nil {
		return err
	}
	job.OnlyMap = true
	var graph *servicemap.Map
	var whyEmpty []string
	records, err := files.read(ctx, job, func(engine *query.Engine) (err error) {
		graph, err = job.Map(ctx, engine)
		if err == nil && len(graph.Edges) == 0 {
			whyEmpty, err = job.WhyEmpty(ctx, engine)
		}
		return err
	})
	if err != nil {
		return err
	}
	graph.Records = records
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	if err := errors.Join(write(out, graph), out.Flush()); err != nil {
		return err
	}
	render.Summary(os.Stderr, graph)
	for _, reason := range whyEmpty {
		fmt.Fprintln(os.Stderr, "No edges:", reason)
	}
	return nil
}

// mapWriter makes the job read what the format needs.
func mapWriter(format string, job *oneshot.Job) (func(io.Writer, *servicemap.Map) error, error) {
	switch format {
	case "html":
		bundle, err := page.Embedded()
		return bundle.WriteFile, err
	case policiesFormat:
		job.Hops = true
		job.Layers = nil
		directory, err := live.New(live.Config{Files: job.Inventories})
		return func(w io.Writer, m *servicemap.Map) error {
			drafts := export.Policies(m, directory.Inventory().Services(), nil)
			render.Status(os.Stderr, &drafts.Status)
			return drafts.WriteYAML(w)
		}, err
	}
	return func(w io.Writer, m *servicemap.Map) error { return writeMap(w, format, m) }, nil
}
