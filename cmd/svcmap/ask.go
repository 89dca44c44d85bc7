package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/cleartext"
	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// serverFlags says which server to call.
type serverFlags struct {
	server, token, ca string
	cleartext         cleartext.Allowed
}

func (f *serverFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.server, "server", "http://127.0.0.1:7070", "the server's `URL`")
	flags.StringVar(&f.token, "token", "", "bearer `token`; SVCMAP_TOKEN keeps it out of the process list")
	flags.StringVar(&f.ca, "ca", "", "PEM `file` of the authorities to trust for an https server")
	addCleartextFlag(flags, &f.cleartext)
}

func (f *serverFlags) client() (*client.Client, error) {
	c, err := client.New(f.server, f.token, f.ca)
	if err != nil {
		return nil, err
	}
	return c, c.CheckCleartext(f.cleartext)
}

// queryCommands returns a command for each query of a group.
func queryCommands(group api.Group) (commands []*cobra.Command) {
	for _, q := range api.Queries() {
		if q.Command.Group == group {
			commands = append(commands, question{q}.command())
		}
	}
	return commands
}

// question is a query as the CLI asks it.
type question struct{ api.Query }

// mapped is an answer that can be written in the formats of maps.
type mapped interface{ AsMap() *servicemap.Map }

func (q question) tableName() string { return cmp.Or(q.Command.TableName, "table") }

func (q question) formats() []string {
	if _, hasMap := q.NewAnswer().(mapped); hasMap {
		return mapFormats()
	}
	return []string{q.tableName(), "json"}
}

func (q question) command() *cobra.Command {
	command := &cobra.Command{
		Use: q.Command.Name, Short: q.Command.Short, Args: cobra.ExactArgs(len(q.Arguments())),
		Example: "  " + strings.Join(q.Command.Examples, "\n  "),
	}
	for _, argument := range q.Arguments() {
		command.Use += " " + argument.Argument
		if strings.HasPrefix(argument.Argument, "[") {
			command.Args = cobra.RangeArgs(len(q.Arguments())-1, len(q.Arguments()))
		}
	}
	var server serverFlags
	flags := command.Flags()
	flags.SortFlags = false
	declare(flags, q.Flags())
	if variant := q.Command.Variant; variant != nil {
		flags.Bool(variant.Switch, false, variant.Help)
	}
	typedFormat := flags.String("format", q.tableName(), "output: "+strings.Join(q.formats(), ", "))
	server.add(flags)
	var files fileFlags
	if q.OfFiles != nil {
		flags.StringArrayVar(&files.paths, "input", nil, "`path` of a file or folder to read in place of asking a server; repeatable")
		files.add(flags)
	}
	command.RunE = func(command *cobra.Command, arguments []string) error {
		values := q.values(flags, arguments)
		q := q.chosen(flags, values)
		format, err := chooseFormat(*typedFormat, q.formats())
		if err != nil {
			return err
		}
		var whole api.Answer
		if len(files.paths) > 0 {
			whole, err = q.askFiles(command.Context(), &files, values)
		} else {
			whole, err = q.askServer(command.Context(), &server, values)
		}
		if err != nil {
			return err
		}
		if err := q.print(whole, format); err != nil {
			return failed(err)
		}
		return failed(conclude(whole))
	}
	return command
}

func (q question) values(flags *pflag.FlagSet, arguments []string) url.Values {
	values := given(flags, q.Flags())
	for _, name := range q.Command.Always {
		values.Set(name, "true")
	}
	for i, argument := range arguments {
		values.Set(q.Arguments()[i].Name, argument)
	}
	return values
}

func (q question) askServer(ctx context.Context, server *serverFlags, values url.Values) (api.Answer, error) {
	c, err := server.client()
	if err != nil {
		return nil, err
	}
	whole, err := q.fetch(ctx, c, values)
	if err != nil {
		return nil, blame(err)
	}
	return whole, nil
}

// chosen returns the question itself, or its variant if the flags ask for that.
func (q question) chosen(flags *pflag.FlagSet, values url.Values) question {
	variant := q.Command.Variant
	if variant != nil && (flags.Lookup(variant.Switch).Value.String() == "true" || variant.Implied(values)) {
		return question{variant.Query}
	}
	return q
}

// fetch follows the pages, unless a limit asks for the first alone.
func (q question) fetch(ctx context.Context, c *client.Client, values url.Values) (api.Answer, error) {
	path := strings.Replace(q.Path, "{id}", "-", 1) // the id goes in a parameter, where no proxy changes it
	whole := q.NewAnswer()
	all := q.Extend != nil && !values.Has("limit")
	if all { // each page costs the server as much as the whole
		values.Set("limit", strconv.Itoa(api.MaxPage))
	}
	err := c.Do(ctx, http.MethodGet, path, values, nil, nil, whole)
	for status := whole.Standing(); err == nil && status.NextPageToken != "" && all; {
		values.Set("page_token", status.NextPageToken)
		page := q.NewAnswer()
		err = c.Do(ctx, http.MethodGet, path, values, nil, nil, page)
		q.Extend(whole, page)
		status.Join(page.Standing())
	}
	return whole, err
}

// blame tells a wrong question from a failure to answer it.
func blame(err error) error {
	var refusal *client.Error
	var unreachable *url.Error
	switch {
	case errors.As(err, &unreachable):
		return failed(fmt.Errorf("cannot reach the server (see --server): %w", unreachable.Err))
	case errors.As(err, &refusal) && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity):
		return errors.New(refusal.Message)
	}
	return failed(err)
}

func (q question) print(whole api.Answer, format string) (err error) {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	switch _, isMap := whole.(*servicemap.Map); {
	case format == q.tableName() && q.Table != nil:
		err = q.Table(out, whole)
	case format == "json" && !isMap:
		err = render.JSON(out, whole)
	default:
		err = writeMap(out, format, whole.(mapped).AsMap())
	}
	return errors.Join(err, out.Flush())
}

// conclude says how far the answer can be trusted, and returns the error that gives the exit status.
func conclude(whole api.Answer) error {
	if whole.Standing().NextPageToken != "" {
		fmt.Fprintln(os.Stderr, "There is more; a higher --limit shows it.")
	}
	render.Status(os.Stderr, whole.Standing())
	if diff, isDiff := whole.(*servicemap.CheckedDiff); isDiff {
		if err := judge(diff); err != nil {
			return err
		}
	}
	// A diagnosis says in its status that it cannot tell.
	if _, isDiagnosis := whole.(*servicemap.Diagnosis); whole.Standing().Partial != nil && !isDiagnosis {
		return errPartial
	}
	return nil
}

func judge(diff *servicemap.CheckedDiff) error {
	render.Gaps(os.Stderr, diff.BeforeGaps)
	if diff.Verdict == nil {
		return nil
	}
	render.Verdict(os.Stderr, diff.Verdict)
	switch diff.Verdict.Outcome {
	case servicemap.Passed:
		return nil
	case servicemap.Failed:
		return errors.New("the check failed")
	}
	return errInconclusive
}
