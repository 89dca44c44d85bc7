package pipeline_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

type noSink struct{}

func (noSink) Accept([]flow.Record) {}
func (noSink) Skip(flow.Skip)       {}

// diverted returns the format that an input is taken for, or "" if it goes to no other layer. A file and a message
// must agree, though they try the formats in a different order.
func diverted(t *testing.T, name string, input []byte) string {
	var format string
	options := readers.Options{Others: pipeline.Formats(), Divert: func(_, taken string, _ io.Reader) error {
		format = taken
		return nil
	}}
	_ = readers.Split(name, bytes.NewReader(input), options, func(flow.Chunk) error { return nil })
	asFile := format
	format = ""
	_ = readers.NewDecoder(options).Decode(name, input, noSink{})
	require.Equal(t, asFile, format, name)
	return format
}

func TestEachInputGoesToItsLayer(t *testing.T) {
	from := time.Unix(1767261600, 0)
	shop := simulator.NewShop(from)
	to := from.Add(10 * time.Minute)
	for _, format := range []simulator.Format{simulator.AWS, simulator.AWSExtended, simulator.JSON} {
		require.Empty(t, diverted(t, "flows", harness.Bytes(t, func(w io.Writer) error { return shop.Log(from, to).Write(w, format) })))
	}
	spans := diverted(t, "spans", harness.Gzip(t, harness.Bytes(t, shop.Traces(from, to).Write)))
	require.Contains(t, pipeline.Formats()[0].Formats, spans)
	scrape := diverted(t, "scrape", harness.Bytes(t, func(w io.Writer) error { return shop.WriteMetrics(w, to) }))
	require.Contains(t, pipeline.Formats()[1].Formats, scrape)
}

func TestSamplesGoToOneLayer(t *testing.T) {
	require.NoError(t, filepath.WalkDir(harness.Sample(t, ""), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		input, err := os.ReadFile(path)
		diverted(t, path, input)
		return err
	}))
}
