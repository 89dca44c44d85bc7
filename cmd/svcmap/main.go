// Command svcmap maps which service depends on which.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/svcmap/svcmap/internal/render"
)

// The exit statuses.
const (
	exitFailed       = 1
	exitUsage        = 2
	exitInconclusive = 3
)

var (
	errInconclusive = errors.New("the check is inconclusive")
	errPartial      = errors.New("the answer is partial")
)

func main() {
	command, err := rootCommand().ExecuteC()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "svcmap:", render.Text(oneLine(err)))
	if errors.Is(err, errInconclusive) || errors.Is(err, errPartial) {
		os.Exit(exitInconclusive)
	}
	if errors.As(err, &failure{}) {
		os.Exit(exitFailed)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	os.Exit(exitUsage)
}

// oneLine folds cobra's suggestions for a mistyped command, whose line breaks would be shown as escapes.
func oneLine(err error) string {
	message, suggestions, found := strings.Cut(err.Error(), "\n\nDid you mean this?")
	if !found {
		return message
	}
	return fmt.Sprintf("%s; did you mean %s?", message, strings.Join(strings.Fields(suggestions), " or "))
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
