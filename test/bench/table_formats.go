package main

import (
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// encoding is a format of the simulator, perhaps converted to another.
type encoding struct {
	name   string
	format simulator.Format
	// header and perMessage count lines. A format that is one document has no messages.
	header, perMessage int
	convert            func(t testing.TB, log []byte) []byte
}

func awsText() encoding { return encoding{"aws", simulator.AWS, 1, linesPerMessage, nil} }

func encodings() []encoding {
	const long, documents, zeekHeader = linesPerMessage / 5, 5, 7
	return []encoding{
		awsText(),
		{"aws-gzip", simulator.AWS, 1, linesPerMessage, harness.Gzip},
		{"aws-extended", simulator.AWSExtended, 1, linesPerMessage, nil},
		{"aws-cloudwatch", simulator.AWS, 1, linesPerMessage, asCloudWatch},
		{"aws-parquet", simulator.AWS, 1, linesPerMessage, asParquet},
		{"native-json", simulator.JSON, 0, linesPerMessage, nil},
		{"native-csv", simulator.AWS, 1, linesPerMessage, asCSV},
		{"native-protobuf", simulator.AWS, 1, linesPerMessage, asProtobuf},
		{"hubble", simulator.Hubble, 0, long, nil},
		{"gcp-vpc", simulator.GCP, 0, long, nil},
		{"gcp-vpc-array", simulator.GCPArray, 0, 0, nil},
		{"azure-nsg-v1", simulator.AzureNSG1, 0, documents, nil},
		{"azure-nsg", simulator.AzureNSG, 0, documents, nil},
		{"azure-vnet", simulator.AzureVNet, 0, documents, nil},
		{"azure-vnet-blob", simulator.AzureBlob, 0, 0, nil},
		{"netobserv", simulator.NetObserv, 0, long, nil},
		{"goflow2", simulator.Goflow2, 0, long, nil},
		{"zeek", simulator.Zeek, zeekHeader, linesPerMessage, nil},
		{"zeek-json", simulator.ZeekJSON, 0, linesPerMessage, nil},
	}
}

// tableFormats sends the same calls in each format through each way in.
func tableFormats(b *bench) error {
	config := standard(400_000)
	config.Seed = 7101
	config.Services = 500
	config.Edges = 5000
	fleet, err := simulator.Generate(config)
	if err != nil {
		return err
	}
	d, err := b.datasetIn("table-formats", fleet)
	if err != nil {
		return err
	}
	if err := d.cache(inventoryFile, fleet.WriteInventory); err != nil {
		return err
	}
	fmt.Printf("\nThe same hour of %d services and %d direct edges, in order of time. %s\n", config.Services, config.Edges, cellLegend)
	printHead("format", "records", "MB", "file", "HTTP", "Kafka")
	for _, e := range encodings() {
		b.formatRow(e.name, func(t testing.TB) input {
			d.truth = fleet.TruthAs(e.format)
			return e.input(t, d, "--inventory", d.path(inventoryFile))
		})
	}
	b.formatRow("otlp-traces-protobuf", func(t testing.TB) input { return spanInput(t, d, config.Services) })
	fmt.Println("\nLeft out: Kafka for the formats that are one document; spans as JSON, Zipkin or Jaeger; metrics (see `ipc-write`).")
	return nil
}

const cellLegend = "A cell is one run: seconds until the map is there / CPU seconds / peak MiB. " +
	"A server's CPU counts from its start, without the sender's, the broker's or PostgreSQL's. Each map is checked against the truth."

func (b *bench) formatRow(name string, prepare func(testing.TB) input) {
	if !b.rows.MatchString(name) {
		return
	}
	var in input
	megabytes := b.cell(func(t testing.TB) string {
		in = prepare(t)
		file, err := os.Stat(in.file)
		require.NoError(t, err)
		return fmt.Sprint(file.Size() / million)
	})
	cells := []string{name, fmt.Sprint(in.records), megabytes, b.throughFile(in), b.embedded(b.throughHTTP, in), leftOut}
	if in.messages != nil {
		cells[len(cells)-1] = b.embedded(b.throughKafka, in)
	}
	printRow(cells...)
}

func (e encoding) input(t testing.TB, d *dataset, args ...string) input {
	source := string(e.format)
	require.NoError(t, d.cache(source, func(w io.Writer) error { return d.fleet.Export(w, e.format, 0) }))
	require.NoError(t, d.cache(e.fileName(), func(w io.Writer) error {
		log, err := os.ReadFile(d.path(source))
		if err == nil {
			_, err = w.Write(e.convert(t, log))
		}
		return err
	}))
	in := input{dir: d.dir, file: d.path(e.fileName()), records: d.truth.Records, args: args, check: d.truth.Check}
	if e.perMessage > 0 {
		in.messages = func(t testing.TB) iter.Seq[[]byte] { return e.messages(t, d.path(source)) }
	}
	return in
}

func (e encoding) fileName() string {
	if e.convert == nil {
		return string(e.format)
	}
	return e.name
}

func (e encoding) messages(t testing.TB, source string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for header, lines := range batches(t, source, e.header, e.perMessage) {
			message := slices.Concat(header, lines)
			if e.convert != nil {
				message = e.convert(t, message)
			}
			yield(message)
		}
	}
}

// spanInput has as many spans as the dataset has records.
func spanInput(t testing.TB, d *dataset, services int) input {
	fleet := tracetest.NewFleet(7102, services)
	requests := spanRequests(fleet, d.fleet.Len())
	require.NoError(t, d.cache(spanFile, func(w io.Writer) error {
		_, err := w.Write(slices.Concat(requests...))
		return err
	}))
	return input{
		dir: d.dir, file: d.path(spanFile), messages: func(testing.TB) iter.Seq[[]byte] { return slices.Values(requests) },
		records: uint64(d.fleet.Len()), check: func(m *servicemap.Map) error { return checkTraced(m, fleet.Truth) },
	}
}
