package main

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/server/pipeline"
)

// inputFlags says how to read inputs.
type inputFlags struct{ format, fields string }

func (f *inputFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.format, "input-format", "", "one of "+strings.Join(readers.Options{Others: pipeline.Formats()}.Formats(), ", ")+" (default: recognised from the content)")
	flags.StringVar(&f.fields, "fields", "", "the `layout` of AWS records that have no header, such as '${version} ${srcaddr} ...'")
}

func (f *inputFlags) options() (readers.Options, error) {
	options := readers.Options{Format: f.format, Fields: readers.ParseFields(f.fields), Others: pipeline.Formats()}
	return options, options.Validate()
}

// progressBar returns a writer that shows how much of the files has been read, or nil off a terminal.
func progressBar(files []readers.File) (bar io.Writer, finish func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil, func() {}
	}
	var total int64
	for _, file := range files {
		total += file.Size
		if file.Name == readers.Stdin {
			total = 0
			break
		}
	}
	if total == 0 {
		total = -1 // a spinner
	}
	shown := progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetDescription("reading"))
	return unfailing{shown}, func() { _ = shown.Finish() }
}

// unfailing keeps a file that has grown past its size from failing the read.
type unfailing struct{ io.Writer }

func (u unfailing) Write(p []byte) (int, error) {
	_, _ = u.Writer.Write(p)
	return len(p), nil
}
