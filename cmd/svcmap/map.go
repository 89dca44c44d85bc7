package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/oneshot"
	"github.com/svcmap/svcmap/internal/server/page"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const policiesFormat = "network-policies"

func mapCommand() *cobra.Command {
	var job oneshot.Job
	var format, layers string
	var input inputFlags
	var mappings mappingFlags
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
			if job.Options, err = input.options(); err != nil {
				return err
			}
			if job.Layers, err = query.ParseLayers(layers); err != nil {
				return err
			}
			if job.Mappings, err = mappings.table(); err != nil {
				return err
			}
			return failed(printMap(command, job, paths, format))
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&job.Inventories, "inventory", nil, "`file` that says who holds which address; repeatable")
	flags.StringVar(&format, "format", "table", "output: "+strings.Join(formats, ", "))
	flags.StringVar(&layers, "layers", "", "`list` of layers: network, ipc, trace (default: all)")
	flags.BoolVar(&job.Hops, "hops", false, "show the physical hops, with intermediaries as nodes")
	flags.BoolVar(&job.Denied, "denied", false, "also list blocked attempts")
	flags.BoolVar(&job.OpenInternet, "open-internet", false, "show each unnamed public address as a node")
	input.add(flags)
	mappings.add(flags)
	return command
}

func printMap(command *cobra.Command, job oneshot.Job, paths []string, format string) error {
	write, err := mapWriter(format, &job)
	if err != nil {
		return err
	}
	if job.Files, err = readers.Files(paths); err != nil {
		return err
	}
	var finish func()
	job.Progress, finish = progressBar(job.Files)
	graph, err := oneshot.Run(command.Context(), job)
	finish()
	if err != nil {
		return err
	}
	if graph.Records.Accepted == 0 {
		render.Records(os.Stderr, graph.Records)
		return errors.New("the input holds no usable record")
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	if err := errors.Join(write(out, graph), out.Flush()); err != nil {
		return err
	}
	render.Summary(os.Stderr, graph)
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
