package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/render"
)

// exchange is a command that makes one request, and prints the answer.
type exchange struct {
	serverFlags
	*cobra.Command
	format string
}

func newExchange(use, short string, arguments cobra.PositionalArgs) *exchange {
	x := &exchange{Command: &cobra.Command{Use: use, Short: short, Args: arguments}}
	x.Flags().StringVar(&x.format, "format", "table", "output: table, json")
	x.add(x.Flags())
	x.PreRunE = func(*cobra.Command, []string) (err error) {
		x.format, err = chooseFormat(x.format, []string{"table", "json"})
		return err
	}
	return x
}

func (x *exchange) post(path string, request, into any) error {
	c, err := x.client()
	if err != nil {
		return err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return blame(c.Do(x.Context(), http.MethodPost, path, nil, http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(body), into))
}

func (x *exchange) print(answer any, table func() error) error {
	if x.format == "json" {
		return failed(render.JSON(os.Stdout, answer))
	}
	return failed(table())
}

func (f *serverFlags) call(command *cobra.Command, method, path string, query url.Values, into any) error {
	c, err := f.client()
	if err != nil {
		return err
	}
	return blame(c.Do(command.Context(), method, path, query, nil, nil, into))
}

func reportCommand(use, short, path string, report interface{ WriteText(io.Writer) error }) *cobra.Command {
	x := newExchange(use, short, cobra.NoArgs)
	x.RunE = func(command *cobra.Command, _ []string) error {
		if err := x.call(command, http.MethodGet, path, nil, report); err != nil {
			return err
		}
		return x.print(report, func() error { return report.WriteText(os.Stdout) })
	}
	return x.Command
}

// noneEmpty keeps an unset variable in a script from meaning all services.
func noneEmpty(_ *cobra.Command, arguments []string) error {
	if slices.ContainsFunc(arguments, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return errors.New("an argument is empty")
	}
	return nil
}
