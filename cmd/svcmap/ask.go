package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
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

// answer is a pointer to what a server answers.
type answer[T any] interface {
	*T
	Standing() *servicemap.Status
}

// question describes a command that asks a server.
type question[T any, P answer[T]] struct {
	use, short, path string
	// arguments names the parameter that each argument gives.
	arguments  []string
	parameters []parameter
	// always holds the parameters that have no flag.
	always url.Values
	// usualRange is how long the server makes the range, if not an hour, and tableName names the format of table.
	usualRange, tableName string
	// table writes the answer for people, and asMap makes the formats of maps available. One or both are set.
	table func(io.Writer, P) error
	asMap func(P) *servicemap.Map
	// extend, if set, adds a page to the answer. Without it only the first page is fetched.
	extend func(whole, page P)
	// verdict, if set, may fail the command once the answer is printed.
	verdict func(P) error
}

func (q question[T, P]) command() *cobra.Command {
	var server serverFlags
	var format string
	q.tableName = cmp.Or(q.tableName, "table")
	formats := []string{q.tableName, "json"}
	if q.asMap != nil {
		formats = mapFormats()
	}
	command := &cobra.Command{Use: q.use, Short: q.short, Args: cobra.ExactArgs(len(q.arguments))}
	flags := command.Flags()
	flags.SortFlags = false
	query := declare(flags, slices.Concat(timeParameters(cmp.Or(q.usualRange, "an hour")), q.parameters))
	flags.StringVar(&format, "format", q.tableName, "output: "+strings.Join(formats, ", "))
	server.add(flags)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		format, err := chooseFormat(format, formats)
		if err != nil {
			return err
		}
		c, err := server.client()
		if err != nil {
			return err
		}
		values := query()
		maps.Copy(values, q.always)
		for i, name := range q.arguments {
			values.Set(name, arguments[i])
		}
		whole, err := q.fetch(command.Context(), c, values)
		if err != nil {
			return blame(err)
		}
		return failed(q.print(whole, format))
	}
	return command
}

// fetch follows the pages, unless a limit asks for the first alone.
func (q question[T, P]) fetch(ctx context.Context, c *client.Client, values url.Values) (P, error) {
	whole := P(new(T))
	all := q.extend != nil && !values.Has("limit")
	if all { // each page costs the server as much as the whole
		values.Set("limit", strconv.Itoa(api.MaxPage))
	}
	err := c.Do(ctx, http.MethodGet, q.path, values, nil, nil, whole)
	for status := whole.Standing(); err == nil && status.NextPageToken != "" && all; {
		values.Set("page_token", status.NextPageToken)
		page := P(new(T))
		err = c.Do(ctx, http.MethodGet, q.path, values, nil, nil, page)
		q.extend(whole, page)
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

func (q question[T, P]) print(whole P, format string) (err error) {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	switch _, isMap := any(whole).(*servicemap.Map); {
	case format == q.tableName && q.table != nil:
		err = q.table(out, whole)
	case format == "json" && !isMap:
		err = render.JSON(out, whole)
	default:
		err = writeMap(out, format, q.asMap(whole))
	}
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	if whole.Standing().NextPageToken != "" {
		fmt.Fprintln(os.Stderr, "There is more; a higher --limit shows it.")
	}
	render.Status(os.Stderr, whole.Standing())
	if q.verdict != nil {
		if err := q.verdict(whole); err != nil {
			return err
		}
	}
	if whole.Standing().Partial != nil {
		return errPartial
	}
	return nil
}
