package readers_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/simulator"
)

// benchLines is too many for a branch predictor to learn.
const benchLines = 100_000

const (
	awsLine  = "2 123456789010 eni-%017[1]x %[2]s %[3]s %[4]d %[5]d 6 %[6]d %[7]d %[8]d %[8]d ACCEPT OK\n"
	jsonLine = `{"time":%[8]d,"src":"%[2]s","dst":"%[3]s","src_port":%[4]d,"dst_port":%[5]d,"protocol":6,` +
		`"bytes":%[7]d,"packets":%[6]d,"observer":"eni-%017[1]x"}` + "\n"
)

func randomLines(template string, count int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() string { return fmt.Sprintf("10.%d.%d.%d", random.IntN(20), random.IntN(256), random.IntN(256)) }
	var text []byte
	for range count {
		ports := []int{32768 + random.IntN(28000), []int{80, 443, 5432, 8080}[random.IntN(4)]}
		side := random.IntN(2)
		packets := 1 + random.IntN(1<<random.IntN(12))
		text = fmt.Appendf(text, template, random.Uint64(), address(), address(), ports[side], ports[1-side],
			packets, packets*(40+random.IntN(1400)), 1767261600+random.IntN(3600))
	}
	return text
}

type counter struct{ accepted, skipped int }

func (c *counter) Accept(records []flow.Record) { c.accepted += len(records) }
func (c *counter) Skip(flow.Skip)               { c.skipped++ }

func cpuNanoseconds(b *testing.B) int64 {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func measure(b *testing.B, read func(sink flow.Sink)) {
	b.Helper()
	var sink counter
	b.ReportAllocs()
	before := cpuNanoseconds(b)
	for b.Loop() {
		read(&sink)
	}
	b.ReportMetric(float64(cpuNanoseconds(b)-before)/float64(sink.accepted), "cpu-ns/record")
	require.Zero(b, sink.skipped)
}

func BenchmarkSplit(b *testing.B) {
	text := randomLines(awsLine, benchLines)
	for name, input := range map[string][]byte{"aws": text, "gzip": gzipped(b, text), "json": randomLines(jsonLine, benchLines)} {
		b.Run(name, func(b *testing.B) { measureSplit(b, input) })
	}
}

func BenchmarkFleet(b *testing.B) {
	config := simulator.Standard()
	config.Services = 500
	config.Edges = 5000
	config.Connections = benchLines / 4
	fleet, err := simulator.Generate(config)
	require.NoError(b, err)
	for _, format := range simulator.Formats() {
		b.Run(string(format), func(b *testing.B) {
			var input bytes.Buffer
			require.NoError(b, fleet.Export(&input, format, 1))
			measureSplit(b, input.Bytes())
		})
	}
}

func measureSplit(b *testing.B, input []byte) {
	b.Helper()
	measure(b, func(sink flow.Sink) {
		require.NoError(b, readers.Split("in", bytes.NewReader(input), readers.Options{}, func(chunk flow.Chunk) error {
			return chunk.Decode(sink)
		}))
	})
}

func BenchmarkDecoder(b *testing.B) {
	for name, template := range map[string]string{"aws": awsLine, "json": jsonLine} {
		messages := bytes.Split(randomLines(template, benchLines), []byte("\n"))
		decoder := readers.NewDecoder(readers.Options{})
		b.Run(name, func(b *testing.B) {
			measure(b, func(sink flow.Sink) {
				for _, message := range messages {
					if err := decoder.Decode(name, message, sink); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
