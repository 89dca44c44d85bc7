// Command svcmap maps which service depends on which.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/svcmap/svcmap/internal/render"
)

// The exit statuses.
const (
	exitFailed       = 1
	exitUsage        = 2
	exitInconclusive = 3
)

var errInconclusive = errors.New("the check is inconclusive")

func main() {
	command, err := rootCommand().ExecuteC()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "svcmap:", render.Text(err.Error()))
	if errors.Is(err, errInconclusive) {
		os.Exit(exitInconclusive)
	}
	if errors.As(err, &failure{}) {
		os.Exit(exitFailed)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	os.Exit(exitUsage)
}

// failure is an error in doing what was asked. Any other error is one in the asking.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}
